"""The escape heading in a gas alarm, for the unit and for the Finder alike."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from plumefinder.guidance.escape_plumes import Plumes, WindHint, infer_plumes
from plumefinder.guidance.gas_track import GasTrack
from plumefinder.guidance.ground import Ground
from plumefinder.model.arrays import Complexes, Flags, Floats
from plumefinder.model.config import Wind
from plumefinder.model.frame import bearing_deg
from plumefinder.model.state import Source

WALKING_SPEED_MPS = 1.2
REPLAN_PERIOD_S = 1.0
HEADING_COUNT = 24
HORIZON_S, PATH_STEP_S = 24.0, 1.0
OBSTACLE_HORIZON_S = 6.0
REVERSE_DISTANCE_S = 3.0  # The reverse heading points at where the carrier was this much travel ago.
MIN_TRAVEL_M, MIN_TRAVEL_STDS = 0.5, 3.0  # Anything less may be the fix wandering.
MAX_FIX_AGE_S = 10.0
MAX_CONFIGURED_WIND_ERROR_DEG = 60.0
MIN_WIND_SPEED_MPS = 0.5

# Costs, in seconds spent in flammable gas.
APPROACH_COST_S = 100.0  # Of coming APPROACH_M nearer to the leak.
APPROACH_M = 2.0
PEAK_COST_S = 3.0  # Of each factor e by which the gas on the way exceeds the low alarm level.
OBSTACLE_COST_S = 1000.0
UNKNOWN_GROUND_COST_S = 5.0  # The way back is the likeliest to be passable.
TURN_COST_S = 5.0  # Of a reversal. It keeps the needle steady.
# A carrier takes seconds to turn, so a reversal costs this much more at first, and the extra decays over COMMITMENT_S.
REVERSAL_COST_S, COMMITMENT_S, MAJOR_TURN_DEG = 60.0, 5.0, 60.0


def compute_length_scale(speed_mps: float) -> float:
    """Return the factor on outdoor lengths: a carrier that is slower than a walker works at a bench's scale."""
    return min(speed_mps / WALKING_SPEED_MPS, 1.0)


def choose_wind_hint(measured: tuple[float, float] | None, configured: Wind) -> WindHint | None:
    """Return the measured wind, or else the configured one if it is specific enough, or else None.

    `measured` is a speed in m/s, and the bearing that the wind comes from.
    """
    if measured:
        return WindHint(measured[1], is_measured=True) if measured[0] > MIN_WIND_SPEED_MPS else None
    if configured.from_deg is not None and configured.from_within_deg <= MAX_CONFIGURED_WIND_ERROR_DEG:
        return WindHint(configured.from_deg, is_measured=False)
    return None


class EscapePlanner:
    """Chooses the straight path with the least expected cost over the plumes that fit the track.

    The wind and the estimator's sources are only priors, so wrong ones are outweighed by the readings.
    """

    def __init__(self, speed_mps: float) -> None:
        self._speed_mps = speed_mps
        self._length_scale = compute_length_scale(speed_mps)
        self.reset()

    def reset(self) -> None:
        """End the escape."""
        self.heading_deg: float | None = None
        self._planned_s = self._turned_s = -math.inf

    def plan_heading_deg(
        self,
        track: GasTrack,
        threshold_percent_lel: float,
        ground: Ground,
        wind: WindHint | None,
        sources: Sequence[Source],
    ) -> float | None:
        """Return the heading out of the gas, or None if neither track, wind nor sources suggest one."""
        if not track.positions or not track.readings:
            return self.heading_deg
        time_s, (fix_s, east_m, north_m) = track.readings[-1][0], track.positions[-1]
        is_fix_stale = time_s - fix_s > MAX_FIX_AGE_S
        position_m = complex(east_m, north_m)
        is_due = time_s - self._planned_s >= REPLAN_PERIOD_S and track.get_peak_percent_lel() >= threshold_percent_lel
        is_due &= not is_fix_stale
        if self.heading_deg is not None and not is_due and self._is_passable(ground, position_m, [self.heading_deg])[0]:
            return self.heading_deg
        reverse_deg, sources = (None, ()) if is_fix_stale else (self._find_reverse_heading_deg(track), sources)
        if (
            reverse_deg is None
            and wind is None
            and not any(source.located for source in sources)
            and self.heading_deg is None
        ):
            return None

        first_deg = next(deg for deg in (self.heading_deg, reverse_deg, wind and wind.from_deg, 0.0) if deg is not None)
        headings_deg = (first_deg + np.arange(HEADING_COUNT) * 360.0 / HEADING_COUNT) % 360.0
        plumes = infer_plumes(track, threshold_percent_lel, self._length_scale, wind, sources)
        costs_s = self._compute_costs_s(plumes, headings_deg, threshold_percent_lel)
        costs_s += OBSTACLE_COST_S * ~self._is_passable(ground, position_m, headings_deg)
        if self.heading_deg is not None:
            turns = (1.0 - np.cos(np.radians(headings_deg[1:] - first_deg))) / 2
            commitment = math.exp(-(time_s - self._turned_s) / COMMITMENT_S)
            costs_s[1:] += TURN_COST_S * (0.4 + 0.6 * turns) + REVERSAL_COST_S * commitment * turns
        elif reverse_deg is not None:
            costs_s[1:] += UNKNOWN_GROUND_COST_S
        best_deg = float(headings_deg[np.argmin(costs_s)])
        if self.heading_deg is None or abs(math.remainder(best_deg - self.heading_deg, 360.0)) > MAJOR_TURN_DEG:
            self._turned_s = time_s
        self.heading_deg, self._planned_s = best_deg, time_s
        return self.heading_deg

    def _find_reverse_heading_deg(self, track: GasTrack) -> float | None:
        _, east_m, north_m = track.positions[-1]
        offset_m = 0j
        for _, earlier_east_m, earlier_north_m in reversed(track.positions):
            offset_m = max(offset_m, complex(earlier_east_m - east_m, earlier_north_m - north_m), key=abs)
            if abs(offset_m) >= max(REVERSE_DISTANCE_S * self._speed_mps, MIN_TRAVEL_STDS * track.position_error_m):
                break
        min_travel_m = max(MIN_TRAVEL_M * self._length_scale, MIN_TRAVEL_STDS * track.position_error_m)
        return bearing_deg(offset_m.real, offset_m.imag) if abs(offset_m) >= min_travel_m else None

    def _compute_costs_s(self, plumes: Plumes, headings_deg: Floats, threshold: float) -> Floats:
        """Return each heading's expected time until it is clear of the gas, plus its cost of approach."""
        times_s = np.arange(PATH_STEP_S, HORIZON_S + PATH_STEP_S / 2, PATH_STEP_S, dtype=np.float32)
        directions = _to_unit_vectors(headings_deg)
        speed_mps = min(self._speed_mps, 2 * WALKING_SPEED_MPS)  # Longer steps would jump over narrow plumes.
        paths_m = speed_mps * directions[:, None] * times_s
        ratios = plumes.compute_percent_lel(paths_m.ravel()).reshape(-1, *paths_m.shape) / threshold
        exposures = ratios**2 / (1.0 + ratios**2)  # A soft threshold, because the amplitude is uncertain.
        remaining = np.maximum.accumulate(exposures[..., ::-1], axis=2)
        exposure_s = PATH_STEP_S * (exposures + remaining).sum(axis=2) / 2
        exposure_s += PEAK_COST_S * np.log(np.maximum(ratios.max(axis=2), 1.0))

        to_source_m = plumes.source_m[:, None] * directions.conj()
        closest_m = np.abs(to_source_m - np.clip(to_source_m.real, 0.0, speed_mps * HORIZON_S))
        approach = (np.abs(to_source_m) - closest_m) / (APPROACH_M * self._length_scale)
        return (exposure_s + APPROACH_COST_S * np.minimum(approach, 1.5) ** 2 / 1.5).mean(axis=0)

    def _is_passable(self, ground: Ground, position_m: complex, headings_deg: ArrayLike) -> Flags:
        """Hazards are ignored: the carrier is in one already, and they must never block an escape."""
        ends_m = position_m + OBSTACLE_HORIZON_S * self._speed_mps * _to_unit_vectors(headings_deg)
        start_m = np.array([position_m.real, position_m.imag])
        return ground.reachable(start_m, np.column_stack([ends_m.real, ends_m.imag]), heeds_hazards=False)


def _to_unit_vectors(headings_deg: ArrayLike) -> Complexes:
    return 1j * np.exp(-1j * np.radians(headings_deg))
