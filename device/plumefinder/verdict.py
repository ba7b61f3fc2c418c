"""The one place that decides what users are told: status, sources, what is ruled out, and where not to go."""

import math
import random
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from plumefinder.estimators.edges import find_limiting_edges, widened
from plumefinder.estimators.protocol import Belief, Channel, Observation
from plumefinder.estimators.summary import summarise
from plumefinder.guidance.stand_off import POOLS, WIDEST_MARGIN_M, Berth, flammable_zone_m
from plumefinder.model.arrays import Floats
from plumefinder.model.config import Area, Config
from plumefinder.model.excursion import compute_excursion_m
from plumefinder.model.gases import GASES, Gas
from plumefinder.model.state import Outline, Source, Status

# A search has ruled out all that it can when its second half lowered the figure by less than this.
PLATEAU_RATIO = 1.5
# Or when it has walked the area's diagonal this often: halving the figure would take about as long again.
THOROUGH_DIAGONALS = 8.0
USUAL_OVER_READINGS = 100
RAISED_LEL_SHARE, RAISED_TOXIC_PPM = 0.002, 1.0
STRIDE_SHARE = 0.04  # Shorter moves may be the fix wandering.
MIN_NOTABLE_SHIFT_M = 2.0
MIN_BASELINE_RATIO = 0.05  # Of the sensors' excursion to their distance from the source.
MAX_POSITION_COUNT = 2048

RAISED = "The reading is raised everywhere, so nothing is ruled out. It may be gas: zero the sensor in fresh air."
AREA_TOO_SMALL = "The search area is too small to locate the leak in. It may lie outside: widen the area."
NO_BASELINE = "One position gives only the leak's bearing, not its distance. Take readings from other positions too."
UNEXPLAINED_ALARM = "Gas set off an alarm, but fits no leak yet. Nothing is ruled out."
UNIDIRECTIONAL_CROSSING = (
    "The gas was crossed mostly one way, so a lag of a few seconds would move the leak, and the ellipse allows for "
    "that. Cross it both ways, or give the lag as delay_s under [sensor], and --clock-offset-s with a track."
)


@dataclass(frozen=True, slots=True)
class Picture:
    sources: tuple[Source, ...]
    doubts: tuple[str, ...]
    cautions: tuple[str, ...]
    flammable_zones_m: tuple[Outline, ...]
    hazards_m: tuple[Outline | Floats, ...]  # Where no unit is led, drawn or not.


@dataclass(frozen=True, slots=True)
class DataQuality:
    """What is known about the readings that the estimator was not given. Vectors are east + 1j * north."""

    faults: tuple[str, ...]
    has_sensed_hazard: bool
    fix_jump_m: complex  # The fixes on either side of a lasting jump may be the wrong ones.
    timing_shift_m: complex  # One standard deviation of the shift from an unknown lag.
    is_complete: bool  # No more readings will come.


@dataclass(frozen=True, slots=True)
class Assessment:
    status: Status
    sources: tuple[Source, ...]
    ruled_out_g_per_s: float | None
    warnings: tuple[str, ...]
    cautions: tuple[str, ...]
    larger_area: Area | None


class Verdict:
    def __init__(self) -> None:
        self._position_error_m = 0.0
        self._recent_means: dict[Channel, tuple[int, float]] = {}  # Each sensor's reading count and mean ppm.
        self._readings, self._walked_diagonals = 0, 0.0
        self._marks_m: dict[str | None, tuple[float, float]] = {}
        self._rulings: deque[tuple[int, float]] = deque()  # (readings so far, rate ruled out)
        self._positions: list[tuple[float, float, float]] = []  # East, north and error, in metres.
        self._sampler = random.Random(0)
        self._has_had_baseline = False
        self._berth = Berth()
        self._drawn: tuple[Belief, Picture] | None = None

    def note(self, observation: Observation, gas: Gas, area: Area) -> None:
        self._readings += 1
        place_m = (observation.east_m, observation.north_m)
        stride_m = math.dist(self._marks_m.setdefault(observation.channel[0], place_m), place_m)
        if stride_m > STRIDE_SHARE * area.diagonal_m:
            self._marks_m[observation.channel[0]] = place_m
            self._walked_diagonals += min(stride_m / area.diagonal_m, 2 * STRIDE_SHARE)
        self._position_error_m = observation.position_error_m
        self._add_position(observation)
        ppm = (observation.ppm or 0.0) - observation.zero_ppm
        count, mean_ppm = self._recent_means.get(observation.channel, (0, 0.0))
        count = min(count + 1, USUAL_OVER_READINGS)
        self._recent_means[observation.channel] = count, mean_ppm + (ppm - mean_ppm) / count
        if self._berth.note(ppm, place_m) and gas.is_heavy:
            self._drawn = None

    def forget_rulings(self) -> None:
        self._rulings.clear()
        self._walked_diagonals = 0.0

    def picture(self, belief: Belief, config: Config) -> Picture:
        if self._drawn and self._drawn[0] is belief:
            return self._drawn[1]
        beliefs, is_heavy = belief.found or (belief,), GASES[config.gas].is_heavy
        margin_m = min(self._position_error_m, WIDEST_MARGIN_M)
        zones_m = [flammable_zone_m(one.flammable, margin_m) for one in beliefs if one.flammable]
        outlines = tuple(tuple(map(tuple, zone_m.tolist())) for zone_m in zones_m if zone_m is not None)
        picture = Picture(
            sources=tuple(summarise(one, config.search.located_within_m) for one in beliefs),
            doubts=tuple(dict.fromkeys(doubt for one in (belief, *beliefs) for doubt in one.doubts)),
            cautions=tuple(dict.fromkeys([*[POOLS] * is_heavy, *(text for one in beliefs for text in one.cautions)])),
            flammable_zones_m=() if is_heavy else outlines,
            hazards_m=(*outlines, *self._berth.outlines_m(GASES[config.gas], beliefs)),
        )
        self._drawn = belief, picture
        return picture

    def assess(self, belief: Belief, config: Config, area: Area, quality: DataQuality) -> Assessment:
        """Return every claim of a state. Nothing after this may change one."""
        picture, has_plume = self.picture(belief, config), bool(belief.gas_seen or belief.found)
        warnings, cautions, larger_area = (*picture.doubts, *quality.faults), picture.cautions, belief.larger_area
        sources = list(picture.sources)
        if has_plume:
            sources = [_add_position_errors(source, quality, config.search.located_within_m) for source in sources]
            cautions += (UNIDIRECTIONAL_CROSSING,) * (abs(quality.timing_shift_m) > MIN_NOTABLE_SHIFT_M)
        elif quality.has_sensed_hazard:
            cautions += (UNEXPLAINED_ALARM,)
        for index, source in enumerate(sources):
            if source.located and (widened_area := _widen_limiting_area(source, area)):
                sources[index], larger_area = replace(source, located=False), larger_area or widened_area
                warnings += (AREA_TOO_SMALL,) * (AREA_TOO_SMALL not in warnings)
            elif source.located and not self._has_baseline(source):
                sources[index] = replace(source, located=False)
                warnings += (NO_BASELINE,) * (NO_BASELINE not in warnings)
        sources.sort(key=lambda source: not source.located)

        if belief.ruled_out_g_per_s and self._is_raised(GASES[config.gas]):
            warnings += (RAISED,)
        rate_g_per_s = None if warnings or has_plume or quality.has_sensed_hazard else belief.ruled_out_g_per_s
        if sources[0].located:
            status = Status.LOCATED
        elif has_plume:
            status = Status.TRACKING
        elif rate_g_per_s is None or belief.source_probability > 0.5:
            status = Status.SEARCHING
        else:
            is_done = self._is_exhausted(rate_g_per_s, config.source.rate_g_per_s) or quality.is_complete
            status = Status.NO_SOURCE if is_done else Status.SEARCHING
        listed = () if status is Status.NO_SOURCE else tuple(sources)
        return Assessment(status, listed, rate_g_per_s, warnings, cautions, larger_area)

    def _add_position(self, observation: Observation) -> None:
        """Keep a reservoir sample of all positions. A fixed stride could skip all but one of several sensors."""
        position = observation.east_m, observation.north_m, observation.position_error_m
        if len(self._positions) < MAX_POSITION_COUNT:
            self._positions.append(position)
        elif (index := self._sampler.randrange(self._readings)) < MAX_POSITION_COUNT:
            self._positions[index] = position

    def _has_baseline(self, source: Source) -> bool:
        """Whether the readings' positions can give the source's distance. From one position, only the priors do."""
        if not self._has_had_baseline:
            positions = np.array(self._positions)
            excursion_m = compute_excursion_m(positions[:, :2], float(np.median(positions[:, 2])))
            distance_m = source.distance_m(*np.median(positions[:, :2], axis=0))
            self._has_had_baseline = excursion_m > MIN_BASELINE_RATIO * distance_m
        return self._has_had_baseline

    def _is_raised(self, gas: Gas) -> bool:
        """Whether any sensor's usual reading is too high to be taken for clean air."""
        limit_ppm = RAISED_LEL_SHARE * gas.lel_ppm if gas.lel_ppm else RAISED_TOXIC_PPM
        return any(mean_ppm > limit_ppm for _, mean_ppm in self._recent_means.values())

    def _is_exhausted(self, rate_g_per_s: float, rate_range_g_per_s: Sequence[float]) -> bool:
        """Whether more searching would rule out little more."""
        rulings = self._rulings
        if not rulings or rulings[-1][1] != rate_g_per_s:
            rulings.append((self._readings, rate_g_per_s))
        while len(rulings) > 1 and rulings[1][0] <= self._readings / 2:
            rulings.popleft()
        then, rate_then = rulings[0]
        has_levelled = then <= self._readings / 2 and rate_then < PLATEAU_RATIO * rate_g_per_s
        return has_levelled or self._walked_diagonals > THOROUGH_DIAGONALS or rate_g_per_s <= rate_range_g_per_s[0]


def _add_position_errors(source: Source, quality: DataQuality, located_within_m: float) -> Source:
    """Return the source with the errors that shift all readings together added to its covariance."""
    # The estimator has already allowed for a jump if the gas came after it.
    shifts_m = quality.timing_shift_m, quality.fix_jump_m * (source.sigma_m < abs(quality.fix_jump_m))
    if not any(shifts_m):
        return source
    vectors_m = np.array([(shift_m.real, shift_m.imag) for shift_m in shifts_m])
    (east_m2, cross_m2), (_, north_m2) = (source.covariance_m2 + vectors_m.T @ vectors_m).tolist()
    source = replace(source, covariance_m2=((east_m2, cross_m2), (cross_m2, north_m2)))
    return replace(source, located=source.located and source.sigma_m < located_within_m)


def _widen_limiting_area(source: Source, area: Area) -> Area | None:
    """Return a larger area if the edges of `area`, and not the readings, are what keeps the source's ellipse small."""
    edges = find_limiting_edges(area, np.array([source.east_m, source.north_m]), np.array(source.covariance_m2))
    return widened(area, edges) if edges.any() else None
