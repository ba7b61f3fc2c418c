"""Synthetic antenna voltages. The response's shape is not the detector's generic one."""

import numpy as np
from scipy.signal import lfilter

from plumefinder.signals.sampling import Recording

NOISE_V = 0.002
PEAK_AFTER_S = 0.092  # 0.05 × 0.2 / 0.15 × ln 4


def recording(duration_s, onsets_s=(), gains=(-1.0,), *, seed=0, rate_hz=100.0, peak_v=0.03):
    """Brown and white noise on a level of 1 V, with a response at each onset."""
    rng = np.random.default_rng(seed)
    times_s = np.arange(round(duration_s * rate_hz)) / rate_hz
    brown, white = rng.standard_normal((2, len(times_s), len(gains)))
    volts = 1.0 + NOISE_V * (0.2 * lfilter([1.0], [1.0, -0.98], brown, axis=0) + 0.5 * white)
    for onset_s, size_v in zip(onsets_s, np.broadcast_to(peak_v, len(onsets_s)), strict=True):
        span = slice(*np.searchsorted(times_s, (onset_s, onset_s + 3.0)))
        ages_s = times_s[span] - onset_s
        volts[span] += np.outer(size_v * (np.exp(-ages_s / 0.2) - np.exp(-ages_s / 0.05)) / 0.4725, gains)
    return Recording(times_s, volts)


def whiffs_s(start_s, end_s, apart_s=4.0):
    onsets_s = np.arange(start_s, end_s, apart_s)
    return onsets_s + np.random.default_rng(1).uniform(0.0, apart_s / 4, len(onsets_s))


def found_and_false(hits_s, onsets_s):
    is_match = np.abs(np.subtract.outer(hits_s, np.add(onsets_s, PEAK_AFTER_S))) < 0.15
    return is_match.any(axis=0).mean(), int(np.sum(~is_match.any(axis=1)))
