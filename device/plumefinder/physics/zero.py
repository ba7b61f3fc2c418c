"""A sensor's zero, taken in fresh air."""

import statistics
from collections import deque

from plumefinder.model.errors import InputError
from plumefinder.model.gases import Gas

ZERO_OVER_S = 5.0
MAX_ZERO_LEL_SHARE = 0.02  # A larger offset is more likely gas than drift.
MAX_ZERO_TOXIC_PPM = 1.0


class ZeroOffset:
    def __init__(self) -> None:
        self.ppm = 0.0
        self._lately: deque[tuple[float, float]] = deque(maxlen=256)

    def note(self, time_s: float, ppm: float) -> None:
        self._lately.append((time_s, ppm))

    def take(self, gas: Gas) -> None:
        if not self._lately:
            raise InputError("No ppm has been read yet. Zero after a few seconds in fresh air.")
        since_s = self._lately[-1][0] - ZERO_OVER_S
        shown_ppm = statistics.median(ppm for time_s, ppm in self._lately if time_s >= since_s)
        offset_ppm = shown_ppm - gas.ambient_ppm if shown_ppm else 0.0  # An exact 0 is a sensor's floor.
        if abs(offset_ppm) > (MAX_ZERO_LEL_SHARE * gas.lel_ppm if gas.lel_ppm else MAX_ZERO_TOXIC_PPM):
            raise InputError(f"{shown_ppm:.0f} ppm is too much to zero. Move to fresh air.")
        self.ppm = offset_ppm
