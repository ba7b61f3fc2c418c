"""The level that noise passes at a chosen rate."""

import math
from collections import deque

import numpy as np

from plumefinder.signals.trained import Training

REMEMBERED_ALARMS, MEMORY_S = 15.0, (300.0, 7200.0)
TAIL_PEAKS, SURE_SIGMAS = 6, 3.0
LOWEST = 1.5


class Threshold:
    """The noise's tail is judged from the training's background, and from recent peaks of the wrong sign.

    A response has one sign and noise has both, so those peaks follow the noise even inside a plume.
    """

    def __init__(self, false_alarms_per_min: float, training: Training | None) -> None:
        self._background = (
            (np.sort(training.background_peaks), training.background_s) if training else (np.empty(0), 0.0)
        )
        self._rate_per_s = false_alarms_per_min / 60.0
        self._memory_s = float(np.clip(REMEMBERED_ALARMS / self._rate_per_s, *MEMORY_S))
        self._watched_s = 0.0
        self._peaks: deque[tuple[float, float]] = deque()

    def watch(self, duration_s: float, wrong_peaks: list[float]) -> None:
        self._watched_s += duration_s
        self._peaks.extend((self._watched_s, peak) for peak in wrong_peaks if peak > LOWEST)
        while self._peaks and self._peaks[0][0] < self._watched_s - self._memory_s:
            self._peaks.popleft()

    def level(self, crossings_per_s: float) -> float:
        """In standard deviations, and never less than Gaussian noise needs by Rice's formula."""
        squared = 2.0 * math.log(max(crossings_per_s / self._rate_per_s, 2.0))
        wrong = np.sort([peak for _, peak in self._peaks]), min(self._watched_s, self._memory_s)
        for peaks, watched_s in (wrong, self._background):
            allowed = self._rate_per_s * watched_s
            rank = max(TAIL_PEAKS, round(allowed))
            if len(peaks) < rank or not allowed:
                continue
            tail = peaks[-rank:] ** 2
            if_gaussian = crossings_per_s * watched_s * math.exp(-tail[0] / 2.0)
            # A short record is believed only if chance cannot explain it.
            if allowed >= TAIL_PEAKS or rank > if_gaussian + SURE_SIGMAS * math.sqrt(if_gaussian):
                # Past the peaks seen so far, the tail is taken as exponential in the square. A Gaussian's scale is 2.
                scale = max(2.0, float(tail[rank // 2] - tail[0]) / math.log(2.0))
                squared = max(squared, tail[0] + scale * math.log(rank / allowed))
        return math.sqrt(squared)
