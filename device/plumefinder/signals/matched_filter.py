"""One channel's evidence of a response: its noise is whitened, and what remains is matched to the response's shape."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from plumefinder.model.arrays import Flags, Floats, Integers
from plumefinder.signals.sampling import PERIOD_S

# In samples of the even grid.
MEMORY = 25  # Of the noise model.
RISE, FALL = 15, 30  # The match, before and after a response's peak.
MATCHED = RISE + 1 + FALL
BEFORE = MEMORY + RISE
SPAN = MEMORY + MATCHED
BURST = 15

GENERIC_RISE_S = 0.07  # Moths' antennae rise in 15 to 75 ms (Myrick and Baker 2011, section 1).
_AGES = np.maximum((np.arange(SPAN) - BEFORE) * PERIOD_S / GENERIC_RISE_S + 1.0, 0.0)
GENERIC_SHAPE = -_AGES * np.exp(1.0 - _AGES)
SMOOTHING = np.array([0.2, 0.6, 0.2])  # Responses differ most in their finest detail.
NOISE_FLOOR_V = 1e-12


def running_mean(values: Floats, length: int) -> Floats:
    return np.convolve(values, np.full(length, 1.0 / length), "same")


def is_near(flags: Flags, before: int, after: int) -> Flags:
    """Where a flag stands at most so many samples before or after."""
    counts = np.cumsum(np.concatenate([np.zeros(before + 1, bool), flags, np.zeros(after, bool)]))
    return counts[before + after + 1 :] > counts[: len(flags)]


def largest_near(values: Floats, places: Integers, before: int, after: int) -> Floats:
    return values.take(places[:, None] + np.arange(-before, after + 1), mode="clip").max(axis=1)


def fit_whitener(volts: Floats, is_quiet: Flags) -> Floats:
    """Taps that turn this noise, with any hum or drift, into white noise of unit variance.

    An autoregression on the steps between samples, so the level never matters. The second pass discounts bursts.
    """
    steps = np.diff(volts)
    lagged = sliding_window_view(steps, MEMORY).T
    is_used = ~is_near(~is_quiet, MEMORY, 0)[MEMORY:]
    is_used |= is_used.sum() < 4 * MEMORY
    root_weights, weighted = is_used.astype(float), np.empty(lagged.shape)
    for _ in range(2):
        np.multiply(lagged, root_weights, out=weighted)
        moments = weighted @ weighted.T
        moments += np.eye(MEMORY) * (1e-9 * moments[0, 0] + NOISE_FLOOR_V**2)
        taps = np.append(-np.linalg.solve(moments[:-1, :-1], moments[:-1, -1]), 1.0)
        energy = running_mean(np.correlate(steps, taps) ** 2, BURST)
        usual = max(float(np.median(energy[is_used])), NOISE_FLOOR_V**2)
        root_weights = is_used / np.maximum(energy / (2.0 * usual), 1.0)
    return np.convolve(taps[::-1], (1.0, -1.0)) / np.sqrt(usual)


@dataclass(frozen=True, slots=True)
class MatchedFilter:
    whitener: Floats
    pattern: Floats  # The whitened response, of unit length.

    @classmethod
    def of(cls, whitener: Floats, shape: Floats = GENERIC_SHAPE, trust: Floats | float = 1.0) -> Self:
        pattern = np.convolve(np.convolve(shape, whitener, "valid"), SMOOTHING, "same") * trust
        return cls(whitener, pattern / (np.linalg.norm(pattern) or 1.0))

    def scores(self, volts: Floats) -> tuple[Floats, Floats]:
        """For a peak at each sample: the response's size in standard deviations of the noise, and the evidence for it.

        Evidence is size over what the response leaves unexplained, as in Student's t. So spikes, steps and bursts of
        noise count for little. Both are 0 within BEFORE and FALL samples of the ends.
        """
        sizes, evidence = np.zeros((2, len(volts)))
        white = np.convolve(volts, self.whitener, "valid")
        size = np.correlate(white, self.pattern)
        unexplained = (np.correlate(white**2, np.ones(MATCHED)) - size**2) / (MATCHED - 1)
        sizes[BEFORE:-FALL] = size
        evidence[BEFORE:-FALL] = size / np.sqrt(np.maximum(unexplained, (1.0 + unexplained) / 2))
        return sizes, evidence

    @property
    def crossings_per_s(self) -> float:
        """How often the score of Gaussian noise rises through zero."""
        return float(np.arccos(self.pattern[1:] @ self.pattern[:-1]) / (2 * np.pi * PERIOD_S))
