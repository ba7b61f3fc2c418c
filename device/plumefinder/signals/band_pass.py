"""Myrick and Baker's (2011, section 2.3) symmetric FIR band-pass: 0.8 to 5 Hz at -3 dB."""

import numpy as np

from plumefinder.model.arrays import Floats
from plumefinder.signals.sampling import PERIOD_S

DELAY = 60  # Samples.
HALF_GAIN_HZ = (0.637, 5.165)  # A windowed sinc is cut at -6 dB. These put -3 dB at the paper's edges.


def _low_pass(cut_hz: float) -> Floats:
    taps = np.sinc(2 * cut_hz * PERIOD_S * np.arange(-DELAY, DELAY + 1)) * np.hamming(2 * DELAY + 1)
    return taps / taps.sum()


TAPS = _low_pass(HALF_GAIN_HZ[1]) - _low_pass(HALF_GAIN_HZ[0])


def band_passed(volts: Floats) -> Floats:
    """[channel, sample] on the even grid, with no delay. The DELAY samples at each end are only approximate."""
    return np.array([np.convolve(row, TAPS, "valid") for row in np.pad(volts, ((0, 0), (DELAY, DELAY)), "edge")])
