"""What each antenna's response looks like, learnt from clean air and a waved source (Myrick and Baker 2011, 2.2)."""

import math

import numpy as np

from plumefinder.model.arrays import Flags, Floats, Integers
from plumefinder.model.errors import InputError
from plumefinder.signals.antenna_health import faults
from plumefinder.signals.band_pass import band_passed
from plumefinder.signals.hit_detector import DEFAULT_FALSE_ALARMS_PER_MIN, HitDetector
from plumefinder.signals.matched_filter import (
    BEFORE,
    FALL,
    MatchedFilter,
    fit_whitener,
    is_near,
    largest_near,
    running_mean,
)
from plumefinder.signals.sampling import PERIOD_S, Recording, on_grid
from plumefinder.signals.trained import Response, Training

__all__ = ["Recording", "Response", "Training", "train"]

SHORTEST_BACKGROUND_S, SHORTEST_WAVED_S = 10.0, 5.0
FEWEST_WHIFFS, KEPT_PEAKS = 3, 200
WHIFF_SIZE, SURE_SIZE = 4.0, 4.5  # In standard deviations of the noise.
LONGEST_LATENCY = round(1.5 / PERIOD_S)


def train(background: Recording, waved: Recording, onsets_s: Floats | None = None) -> Training:
    """With the times at which stimuli began, one recording may serve as both."""
    if background.volts.shape[1:] != waved.volts.shape[1:]:
        raise InputError("The recordings' channels differ. Record both alike.")
    quiet_s, quiet_v, is_gap = _even(background, "Background", SHORTEST_BACKGROUND_S)
    times_s, volts, is_bridged = _even(waved, "Waving", SHORTEST_WAVED_S)
    is_quiet = ~is_gap
    if onsets_s is not None:
        is_quiet &= ~is_near(np.isin(np.arange(len(quiet_s)), _places(quiet_s, onsets_s)), LONGEST_LATENCY, 0)
    filters = [MatchedFilter.of(fit_whitener(row, is_quiet)) for row in quiet_v]
    is_sound = np.array([not any(pair) for pair in zip(faults(background.volts), faults(waved.volts), strict=True)])
    if not is_sound.any():
        raise InputError("Every antenna is flat or clipped. Check the contacts and gain.")

    def sizes_in(even_v: Floats, is_missing: Flags) -> Floats:
        sizes = np.array([each.scores(row)[0] for each, row in zip(filters, even_v, strict=True)])
        return sizes * is_sound[:, None] * ~is_near(is_missing, BEFORE, FALL)

    sizes = sizes_in(volts, is_bridged)
    if onsets_s is None:
        peaks = _whiffs(sizes, sizes_in(quiet_v, is_gap))
    else:
        peaks = _peaks_after(_places(times_s, onsets_s), sizes)
    peaks = peaks[(peaks >= BEFORE) & (peaks < len(times_s) - FALL)]
    peaks = peaks[sizes[:, peaks].any(axis=0)]
    if len(peaks) >= FEWEST_WHIFFS:
        responses = [_response(*channel, peaks) for channel in zip(filters, volts, sizes, strict=True)]
        if any(responses):
            shapes = Training(whiffs=len(peaks), responses=tuple(responses))
            return _with_background(shapes, background, quiet_s, is_quiet)
    raise InputError("No antenna responded. Wave the source closer, or fit fresh antennae.")


def _with_background(training: Training, background: Recording, times_s: Floats, is_quiet: Flags) -> Training:
    """Real antennae twitch in clean air, more to one side than the other. Only the background shows how much."""
    detector = HitDetector(len(training.responses), training, DEFAULT_FALSE_ALARMS_PER_MIN)
    peaks = detector.peaks(background.times_s, background.volts)
    if not peaks:
        return training
    places = np.searchsorted(times_s, [peak.time_s for peak in peaks])
    scores = sorted(round(peak.score, 3) for peak, counts in zip(peaks, is_quiet[places], strict=True) if counts)
    watched_s = round(float(is_quiet[places[0] : places[-1]].sum()) * PERIOD_S, 2)
    return training.model_copy(update={"background_peaks": tuple(scores[-KEPT_PEAKS:]), "background_s": watched_s})


def _even(recording: Recording, name: str, shortest_s: float) -> tuple[Floats, Floats, Flags]:
    if len(recording.times_s):
        times_s, volts, is_bridged = on_grid(recording)
        if np.sum(~is_bridged) * PERIOD_S >= shortest_s - 0.5:  # The grid loses a little at each end.
            return times_s, volts, is_bridged
    raise InputError(f"{name} too short. Record {shortest_s:g} s or more.")


def _places(times_s: Floats, onsets_s: Floats) -> Integers:
    return np.searchsorted(times_s, onsets_s[(onsets_s >= times_s[0]) & (onsets_s <= times_s[-1])])


def _whiffs(sizes: Floats, quiet_sizes: Floats) -> Integers:
    """The peaks while the source was waved, above a level that the background passes far more rarely."""

    def peaks_of(each: Floats) -> tuple[Integers, Floats]:
        joint = np.sqrt(np.maximum(np.sum(each**2, axis=0) - 2 * (len(each) - 1), 0.0))
        places = np.flatnonzero(joint > WHIFF_SIZE)
        places = places[joint[places] >= largest_near(joint, places, BEFORE, FALL)]
        return places, joint[places]

    (places, heights), (_, quiet_heights) = peaks_of(sizes), peaks_of(quiet_sizes)
    for level in np.sort(heights):
        by_chance = np.sum(quiet_heights >= level) * sizes.shape[1] / quiet_sizes.shape[1]
        if np.sum(heights >= level) >= FEWEST_WHIFFS + 4 * by_chance:
            return places[heights >= level]
    return places[:0]


def _peaks_after(onsets: Integers, sizes: Floats) -> Integers:
    following = sizes.take(onsets[:, None] + np.arange(LONGEST_LATENCY), axis=1, mode="clip")
    return onsets + np.argmax(np.sum(following.sum(axis=1) ** 2, axis=0))


def _response(generic: MatchedFilter, volts: Floats, sizes: Floats, peaks: Integers) -> Response | None:
    heights = sizes[peaks]
    typical = float(np.median(heights))
    # A few huge whiffs, or artefacts, must not decide the shape.
    weights = 1.0 / np.maximum(np.abs(heights) / max(abs(typical), 1.0), 1.0)
    if abs(weights @ heights) < SURE_SIZE * math.sqrt(weights @ weights) or abs(typical) < 1.0:
        return None
    weights /= weights.sum()
    around = peaks[:, None] + np.arange(-BEFORE, FALL + 1)
    shape_v = weights @ volts[around]
    power = running_mean(np.convolve(shape_v, generic.whitener, "valid") ** 2, 5)
    passed_v = weights @ band_passed(volts[None])[0, around]
    return Response(
        shape_v=tuple((shape_v - shape_v[0]).tolist()),
        trust=tuple((power / (power + 2.0 * (weights @ weights))).tolist()),
        peak_v=float(passed_v[np.argmax(np.abs(passed_v))]),
        size=abs(typical),
    )
