"""What is wrong with a channel, as far as its raw voltages show."""

from enum import StrEnum

import numpy as np

from plumefinder.model.arrays import Flags, Floats
from plumefinder.signals.sampling import Recording

FLAT_LEVELS = 5  # An idle converter with half a count of noise strays two counts either way.
CLIPPED_SHARE, NEAR_FULL_SCALE, LEVELS_TO_SHOW_A_RAIL = 0.3, 0.98, 8
HUM_ABOVE_HZ, HUM_OVER_FLOOR, HUM_OVER_REST, HUM_SAMPLES = 5.5, 100.0, 0.25, 64


class Health(StrEnum):
    GOOD = "good"
    WARMING = "warming"
    FLAT = "flat"
    CLIPPED = "clipped"
    HUM = "hum"
    FADING = "fading"
    NO_RESPONSE = "no response"

    @property
    def is_usable(self) -> bool:
        return self in (Health.GOOD, Health.HUM, Health.FADING)


def faults(volts: Floats, full_scale_v: float | None = None) -> list[Health | None]:
    """For each channel of [sample, channel]. Without a full scale, a rail shows as a repeated extreme."""
    ordered = np.sort(volts, axis=0)
    levels = 1 + np.count_nonzero(ordered[1:] != ordered[:-1], axis=0)
    at_rail = ((volts == ordered[0]) | (volts == ordered[-1])) & (levels >= LEVELS_TO_SHOW_A_RAIL)
    if full_scale_v:
        at_rail |= np.abs(volts) >= NEAR_FULL_SCALE * full_scale_v
    return [
        Health.CLIPPED if share > CLIPPED_SHARE else Health.FLAT if count <= FLAT_LEVELS else None
        for share, count in zip(at_rail.mean(axis=0), levels, strict=True)
    ]


def has_hum(recent: Recording) -> Flags:
    """A strong, narrow line above the band: sampling can fold the mains to any frequency."""
    count, channels = recent.volts.shape
    if count < HUM_SAMPLES:
        return np.zeros(channels, bool)
    power = np.abs(np.fft.rfft((recent.volts - recent.volts.mean(axis=0)).T * np.hanning(count))) ** 2
    is_above = np.fft.rfftfreq(count, float(np.median(np.diff(recent.times_s)))) > HUM_ABOVE_HZ
    if not is_above.any():
        return np.zeros(channels, bool)
    above = power[:, is_above]
    lines = np.sum(above, axis=1, where=above > HUM_OVER_FLOOR * np.median(above, axis=1, keepdims=True))
    return lines > HUM_OVER_REST * (power.sum(axis=1) - lines)
