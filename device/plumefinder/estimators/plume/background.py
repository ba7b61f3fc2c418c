"""What each sensor reads in clean air, taken from the low end of its readings."""

import math
from typing import NamedTuple

import numpy as np

from plumefinder.model.arrays import Floats

FINEST_NOISE_PPM = 1e-4
MAX_DYNAMIC_RANGE = 3000.0  # No plume model is right that far down its tails.
AMBIENT_WANDER_SHARE = 0.04  # Clean air itself varies, however quiet the sensor.
FLOOR_IN_NOISES = 6.0  # Makers set a floor well above the noise.
SAME_KIND_NOISE_RATIO = 3.0
DRIFT_BAND = 8.0  # In noise deviations.
DRIFT_READINGS, DRIFT_WINDOW_S = 12, 120.0
MIN_SKEW_READING_COUNT = 30
MIN_GAS_SKEW_RATIO = MIN_GAS_DIP_RATIO = 1.4  # Those of a log-normal whose logarithm has a deviation of 0.2.
TREND_WINDOW_S, FEWEST_TREND_WINDOWS, MOST_TREND_WINDOWS = 15.0, 4, 64


class Background(NamedTuple):
    ppm: float
    noise_ppm: float
    floor_ppm: float  # Below this the sensor says only "less than the floor"; 0 if it has none.


def find_background(ppm: Floats, told_noise_ppm: float, told_floor_ppm: float, ambient_ppm: float) -> Background:
    """From readings in time order. The told noise is NaN if none is."""
    ordered = np.sort(ppm)
    strong_ppm = float(ordered[int(0.97 * (len(ordered) - 1))])
    is_told = not math.isnan(told_noise_ppm)
    if told_floor_ppm > ambient_ppm and ordered[0] < told_floor_ppm:
        return Background(
            ambient_ppm, max(told_noise_ppm if is_told else 0.0, told_floor_ppm / FLOOR_IN_NOISES), told_floor_ppm
        )
    if not is_told and ordered[0] == 0.0 == ordered[len(ordered) // 10] and ordered[-1] > 0.0:
        # Many exact zeros and nothing below them: a floor that nobody told of.
        ordered = ordered[ordered > 0.0]
        floor_ppm = float(ordered[0])
        # But a sensor that can read the ambient level has no floor: its zeros are warm-up or dropouts.
        if not 0.7 * ambient_ppm < ordered[len(ordered) // 20] <= ordered[len(ordered) // 4] < 1.5 * ambient_ppm:
            return Background(0.0, max(floor_ppm / FLOOR_IN_NOISES, strong_ppm / MAX_DYNAMIC_RANGE), floor_ppm)

    level_ppm, noise_ppm = _lowest_cluster(ordered, told_noise_ppm)
    if is_told and level_ppm > ambient_ppm + 3 * noise_ppm and _is_restless(ppm, level_ppm, noise_ppm):
        level_ppm = ambient_ppm  # It has been in gas from the start.
    least_ppm = (strong_ppm - level_ppm) / MAX_DYNAMIC_RANGE
    if not is_told:
        least_ppm = max(least_ppm, AMBIENT_WANDER_SHARE * ambient_ppm)
    return Background(level_ppm, max(noise_ppm, least_ppm, FINEST_NOISE_PPM), 0.0)


def correct_for_steady_plume(ppm: Floats, lowest: Background, is_told: bool, ambient_ppm: float) -> Background:
    """Return the background of a lone sensor that has stayed in one position and wind, perhaps always in gas.

    `lowest` is what its lowest readings suggest. Noise is symmetric about an offset, whereas gas is log-normal
    above the ambient level.
    """
    wander_ppm = max(AMBIENT_WANDER_SHARE * ambient_ppm, FINEST_NOISE_PPM)
    low, middle, high = np.quantile(ppm - ambient_ppm, (0.05, 0.5, 0.95))
    if lowest.floor_ppm or len(ppm) < MIN_SKEW_READING_COUNT or low <= 3.0 * (lowest.noise_ppm * is_told or wander_ppm):
        return lowest
    is_skewed = high - middle > MIN_GAS_SKEW_RATIO * (middle - low)
    varies_below_median = middle > MIN_GAS_DIP_RATIO * low  # An offset with whiffs on top is steady between them.
    if not (is_skewed and varies_below_median):
        return lowest
    return Background(ambient_ppm, lowest.noise_ppm if is_told else max(wander_ppm, high / MAX_DYNAMIC_RANGE), 0.0)


def own_or_shared(own: Background, shared: Background, is_told: bool, has_sampled_widely: bool) -> Background:
    """A sensor's own background, unless it is so far above the others' that it never left the gas."""
    noise_ppm = own.noise_ppm if is_told else shared.noise_ppm
    is_restless = own.noise_ppm > SAME_KIND_NOISE_RATIO * noise_ppm
    rise_ppm = own.ppm - shared.ppm
    if (is_restless and rise_ppm > own.noise_ppm) or (rise_ppm > DRIFT_BAND * noise_ppm and not has_sampled_widely):
        return shared._replace(noise_ppm=noise_ppm)
    return (
        own if has_sampled_widely else own._replace(noise_ppm=max(own.noise_ppm, noise_ppm), floor_ppm=shared.floor_ppm)
    )


def steady_drift_ppm_per_s(times_s: Floats, ppm: Floats) -> float:
    """The slope of a line that most quiet stretches of a walk lie on. Gas comes and goes; drift does not."""
    windows = int(min(len(ppm) / DRIFT_READINGS, float(np.ptp(times_s)) / TREND_WINDOW_S, MOST_TREND_WINDOWS))
    if windows < FEWEST_TREND_WINDOWS:
        return 0.0
    members = np.arange(len(ppm) % windows, len(ppm)).reshape(windows, -1)
    steps_ppm = np.diff(ppm[members])
    noise_ppm = float(np.quantile(np.median(np.abs(steps_ppm), axis=1), 0.3))
    is_quiet = np.subtract(*np.quantile(ppm[members], (0.8, 0.2), axis=1)) < 3.0 * noise_ppm
    middles_s, levels_ppm = (np.median(values[members[is_quiet]], axis=1) for values in (times_s, ppm))
    if len(middles_s) < FEWEST_TREND_WINDOWS:
        return 0.0
    earlier, later = np.triu_indices(len(middles_s), 1)
    slope = float(np.median((levels_ppm[later] - levels_ppm[earlier]) / (middles_s[later] - middles_s[earlier])))
    rest_ppm = levels_ppm - slope * (middles_s - middles_s[0])
    is_on_line = np.abs(rest_ppm - np.median(rest_ppm)) < 0.7 * noise_ppm
    return slope if is_on_line.mean() > 0.7 and abs(slope) * np.ptp(middles_s) > noise_ppm else 0.0


def follow_drift(times_s: Floats, ppm: Floats, steady: Background) -> Floats | float:
    """One sensor's background at each of its readings.

    A rise that is both slow and small cannot be told from drift, so it is never taken for gas.
    """
    near = np.flatnonzero(np.abs(ppm - steady.ppm) < DRIFT_BAND * steady.noise_ppm)
    windows = len(near) and int(min(len(near) / DRIFT_READINGS, float(np.ptp(times_s[near])) / DRIFT_WINDOW_S))
    if steady.floor_ppm or windows < 2:
        return steady.ppm
    members = near[np.linspace(0, len(near) - 1, len(near) // windows * windows).astype(int)].reshape(windows, -1)
    middles_s, lows_ppm = np.median(times_s[members], axis=1), np.quantile(ppm[members], 0.25, axis=1)
    rest_ppm, _ = _lowest_cluster(np.sort((ppm - np.interp(times_s, middles_s, lows_ppm))[near]), steady.noise_ppm)
    return np.interp(times_s, middles_s, lows_ppm + rest_ppm)


def _lowest_cluster(ordered: Floats, told_noise_ppm: float) -> tuple[float, float]:
    """Grow a normal from the lowest readings until it takes in no more. Gas only adds, so its lower half is clean."""
    is_told = not math.isnan(told_noise_ppm)
    steps = np.diff(ordered)
    resolution_ppm = float(steps[steps > 0.0].min()) if 0 < np.count_nonzero(steps) < len(steps) / 2 else 0.0
    seed_share, seed_count, reach = (0.12, 3, 2.0) if is_told else (0.3, 10, 2.5)
    count = max(int(seed_share * len(ordered)), min(len(ordered), seed_count))
    for _ in range(20):
        level_ppm = float(ordered[(count - 1) // 2] + ordered[count // 2]) / 2
        spread_ppm = level_ppm - float(ordered[int(0.16 * count)])
        noise_ppm = told_noise_ppm if is_told else max(spread_ppm, resolution_ppm / 2)
        grown = int(np.searchsorted(ordered, level_ppm + reach * noise_ppm, side="right"))
        if grown == count:
            break
        count = grown
    return level_ppm, noise_ppm


def _is_restless(ppm: Floats, level_ppm: float, noise_ppm: float) -> bool:
    """Clean air gives runs of steady readings; gas only dips to its lowest."""
    low = np.abs(ppm - level_ppm) < 2.5 * noise_ppm
    return bool((low[1:] & low[:-1]).sum() < 0.6 * (low.sum() - low[-1]))
