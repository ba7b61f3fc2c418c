"""The plumes that could have caused an alarm: importance sampling on the last seconds of track.

It uses NumPy alone, because the escape heading must not wait for numba or for the estimator.
Horizontal vectors are complex numbers, east + 1j * north.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from plumefinder.guidance.gas_track import DELAY_FACTORS, HISTORY_S, GasTrack
from plumefinder.model.arrays import Complexes, Flags, Floats, Integers
from plumefinder.model.state import Source
from plumefinder.physics.lag import Lag

SAMPLE_COUNT, RESAMPLED_COUNT = 3072, 128
TIME_STEP_S, FITTED_READING_COUNT = 0.5, 32
MAX_ALARM_GAP_S = 10.0

# Priors. Each is log-uniform, and lengths are for a walker.
REACH_RANGE_M = (3.0, 80.0)  # Of the gas above the alarm level, along the axis.
INITIAL_STD_RANGE_M = (0.3, 1.2)
SPREAD_RANGE = (0.04, 0.3)  # Growth of the plume's standard deviation with distance: Briggs's classes F to A.
EDGE_JITTER_STDS = 0.4  # How far from the flammable zone's edge an alarm begins, in plume standard deviations.
MAX_FLAMMABLE_REACH_M = 120.0

# Likelihood.
LOG_RESIDUAL_STD = 0.6
CORRELATION_TIME_S = 2.0
CLEAN_FRACTIONS = (0.008, 0.05)  # Of the low alarm threshold: the range of the level below which all is clean air.
OVER_RANGE_PERCENT_LEL = 100.0

# Prior probability that each hint is right. The rest is spread over every wind direction.
# A source that is only tracked mostly repeats the configured wind, so it counts for no more than that.
MEASURED_WIND_PROBABILITY, CONFIGURED_WIND_PROBABILITY = 0.9, 0.25
LOCATED_SOURCE_PROBABILITY, TRACKED_SOURCE_PROBABILITY = 0.9, 0.25
WIND_STD_RAD = math.radians(20.0)

# A searcher is likelier to be heading toward the leak than away: a von Mises prior about the direction of travel.
HEADING_CONCENTRATION, TRAVEL_S, TRAVEL_STDS = 0.6, 6.0, 2.0


class WindHint(NamedTuple):
    from_deg: float
    is_measured: bool


class Plumes(NamedTuple):
    """Steady Gaussian plumes, one in each element."""

    source_m: Complexes
    downwind: Complexes  # A unit vector.
    initial_std_m: Floats
    spread: Floats
    amplitude: Floats  # %LEL m².

    def select(self, indices: Integers) -> "Plumes":
        return Plumes._make(column[indices] for column in self)

    def compute_percent_lel(self, positions_m: Complexes) -> Floats:
        """Return the concentration at each of `positions_m`, as [plume, position]."""
        offsets_m = (positions_m.astype(np.complex64) - self.source_m[:, None]) * self.downwind.conj()[:, None]
        along_m, across_m = offsets_m.real, offsets_m.imag
        variance_m2 = (self.initial_std_m[:, None] + self.spread[:, None] * np.maximum(along_m, 0.0)) ** 2
        exponent = np.minimum((across_m**2 + np.minimum(along_m, 0.0) ** 2) / (2.0 * variance_m2), 30.0)
        return self.amplitude[:, None] * np.exp(-exponent) / variance_m2


def infer_plumes(
    track: GasTrack, threshold_percent_lel: float, length_scale: float, wind: WindHint | None, sources: Sequence[Source]
) -> Plumes:
    """Return RESAMPLED_COUNT equally likely plumes, given the track's readings, relative to its last position.

    `length_scale` multiplies the priors' lengths, for a carrier that is slower than a walker.
    """
    sensor = track.sensor
    times_s, raw, levels = np.array(track.readings).T
    is_recent = times_s >= times_s[-1] - HISTORY_S
    times_s, raw, levels = times_s[is_recent], raw[is_recent], levels[is_recent]
    onset_s = _find_onset_s(times_s, levels >= threshold_percent_lel)
    grid_s = times_s[-1] - TIME_STEP_S * np.arange(math.ceil((times_s[-1] - times_s[0]) / TIME_STEP_S), -1, -1)
    fitted = _choose_fitted_indices(grid_s, onset_s)
    response = _build_response_matrix(len(grid_s), Lag.of(sensor))[fitted]
    readings = np.interp(grid_s[fitted], times_s, np.clip(raw, 0.0, OVER_RANGE_PERCENT_LEL))
    # A sensor that suspects gas gives no value, and neither does a lagging one at its first reading.
    readings[-1] = max(readings[-1], float(readings.max() <= 0.0) * threshold_percent_lel)
    durations_s = np.minimum(np.gradient(grid_s[fitted]) if len(fitted) > 1 else TIME_STEP_S, CORRELATION_TIME_S)
    weights = np.broadcast_to(durations_s / CORRELATION_TIME_S, readings.shape).astype(np.float32)
    floor = min(track.floor_percent_lel, float(readings[readings > 0.0].min()))
    baseline = 2.0 * abs(float(raw.min()))  # Covers an offset, and noise.
    clean = max(float(np.clip(baseline / threshold_percent_lel, *CLEAN_FRACTIONS)) * threshold_percent_lel, floor)

    origin_m = complex(*track.positions[-1][1:])  # float32 is too coarse for map coordinates.
    batches, log_weights = [], []
    for batch, factor in enumerate(DELAY_FACTORS):
        delay_s = factor * sensor.delay_s
        positions_m = track.interpolate_positions_m(np.append(grid_s, onset_s) - delay_s) - origin_m
        plumes = _sample_prior(batch, origin_m, complex(positions_m[-1]), length_scale, wind, sources)
        predicted = plumes.compute_percent_lel(positions_m[:-1]) @ response.T
        amplitude, log_likelihood = _fit_amplitude(predicted, readings.astype(np.float32), weights, clean)
        reach_m = np.sqrt(amplitude / threshold_percent_lel) / plumes.spread
        travel_m = complex(
            positions_m[-1] - track.interpolate_positions_m(np.array(onset_s - delay_s - TRAVEL_S)) + origin_m
        )
        if abs(travel_m) > TRAVEL_STDS * track.position_error_m and travel_m:
            log_likelihood += HEADING_CONCENTRATION * np.cos(np.angle((plumes.source_m - positions_m[-1]) / travel_m))
        log_weights.append(log_likelihood - np.maximum(reach_m / (length_scale * MAX_FLAMMABLE_REACH_M), 1.0) ** 2)
        batches.append(plumes._replace(amplitude=amplitude))
    log_weight = np.concatenate(log_weights).astype(float)
    cumulative = np.cumsum(np.exp(log_weight - log_weight.max()))
    indices = np.searchsorted(cumulative, (np.arange(RESAMPLED_COUNT) + 0.5) / RESAMPLED_COUNT * cumulative[-1])
    return Plumes(*map(np.concatenate, zip(*batches, strict=True))).select(indices)


def _find_onset_s(times_s: Floats, is_alarm: Flags) -> float:
    """Return when the latest alarm began. Gaps of up to MAX_ALARM_GAP_S are within one alarm."""
    alarms_s = times_s[is_alarm] if is_alarm.any() else times_s[-1:]
    return float(alarms_s[np.flatnonzero(np.diff(alarms_s, prepend=-math.inf) > MAX_ALARM_GAP_S)[-1]])


def _choose_fitted_indices(grid_s: Floats, onset_s: float) -> Integers:
    """Dense near the onset and the present, and sparse elsewhere."""
    density = np.cumsum(1.0 / (2.0 + np.abs(grid_s - onset_s)) + 1.0 / (2.0 + grid_s[-1] - grid_s))
    targets = np.linspace(density[0], density[-1], FITTED_READING_COUNT)
    return np.unique(np.minimum(np.searchsorted(density, targets), len(grid_s) - 1))


def _build_response_matrix(step_count: int, lag: Lag) -> Floats:
    """The first-order lag as [reading, true value], settled at the first step."""
    time_constant_s = (lag.rise_s + lag.recovery_s) / 2
    decay = math.exp(-TIME_STEP_S / time_constant_s) if time_constant_s else 0.0
    ages = np.arange(step_count)[:, None] - np.arange(step_count)
    response = np.tril(decay ** np.abs(ages))
    response[:, 1:] *= 1.0 - decay
    return response.astype(np.float32)


def _fit_amplitude(predicted: Floats, readings: Floats, weights: Floats, clean: float) -> tuple[Floats, Floats]:
    """Return each plume's amplitude and log-likelihood. Residuals are logarithmic, with Student's tails (4 dof)."""
    amplitude = (weights @ readings) / np.maximum(predicted @ (weights * (readings > 0.0)), 1e-12)
    observed = np.log(np.maximum(readings, clean))
    residuals = (np.log(np.clip(amplitude[:, None] * predicted, clean, OVER_RANGE_PERCENT_LEL)) - observed) ** 2
    return amplitude, -2.5 * np.log1p(residuals / (4.0 * LOG_RESIDUAL_STD**2)) @ weights


@cache
def _get_random_numbers(batch: int) -> tuple[Floats, Floats]:
    """The same numbers at every call, so that the heading changes only when the readings do."""
    rng, count = np.random.default_rng(batch), SAMPLE_COUNT // len(DELAY_FACTORS)
    return rng.random((8, count), np.float32), rng.standard_normal((4, count), np.float32)


def _sample_prior(
    batch: int,
    origin_m: complex,
    onset_m: complex,
    length_scale: float,
    wind: WindHint | None,
    sources: Sequence[Source],
) -> Plumes:
    """Return unit-amplitude plumes whose flammable zone has its edge near `onset_m`, all relative to `origin_m`."""
    uniform, normal = _get_random_numbers(batch)
    ranges = (REACH_RANGE_M, INITIAL_STD_RANGE_M, SPREAD_RANGE)
    reach_m, initial_std_m, spread = (low * (high / low) ** u for (low, high), u in zip(ranges, uniform, strict=False))
    reach_m, initial_std_m = length_scale * reach_m, length_scale * initial_std_m

    def sample_offset_m(along_m: Floats) -> Floats:
        std_m, far_std_m = initial_std_m + spread * along_m, initial_std_m + spread * np.maximum(reach_m, along_m)
        edge_stds = 2.0 * np.sqrt(np.log(far_std_m / std_m))
        return std_m * (np.where(uniform[7] < 0.5, edge_stds, -edge_stds) + EDGE_JITTER_STDS * normal[1])

    toward_rad = math.tau * uniform[3]
    # The estimator's source already accounts for the configured wind, and may have overruled it.
    if wind and (wind.is_measured or not sources):
        probability = MEASURED_WIND_PROBABILITY if wind.is_measured else CONFIGURED_WIND_PROBABILITY
        hinted_rad = math.radians(wind.from_deg + 180.0) + WIND_STD_RAD * normal[0]
        toward_rad = np.where(uniform[4] < probability, hinted_rad, toward_rad)
    downwind = np.sin(toward_rad) + 1j * np.cos(toward_rad)
    along_m = reach_m * np.minimum(1.1 * uniform[6], 1.0)  # An eleventh of alarms begin at the zone's tip.
    source_m = onset_m - (along_m + 1j * sample_offset_m(along_m)) * downwind

    if sources:
        source = min(sources, key=lambda source: source.distance_m(origin_m.real, origin_m.imag))
        covariance_m2 = np.array(source.covariance_m2) + (0.5 * length_scale) ** 2 * np.eye(2)
        east_m, north_m = np.linalg.cholesky(covariance_m2) @ normal[2:]
        hinted_m = complex(source.east_m, source.north_m) - origin_m + east_m + 1j * north_m
        distance_m = np.abs(onset_m - hinted_m)
        hinted_rad = np.angle(onset_m - hinted_m) + np.arctan2(sample_offset_m(distance_m), distance_m)
        is_hinted = uniform[5] < (LOCATED_SOURCE_PROBABILITY if source.located else TRACKED_SOURCE_PROBABILITY)
        source_m = np.where(is_hinted, hinted_m, source_m)
        downwind = np.where(is_hinted, np.exp(1j * hinted_rad), downwind)
    columns = (source_m.astype(np.complex64), downwind.astype(np.complex64), initial_std_m, spread)
    return Plumes(*columns, np.ones_like(spread))
