"""Turns a gas sensor's ppm into hits."""

from collections import deque

import numpy as np

REMEMBERED, FEWEST, REVIEW_EVERY = 1800, 10, 16
BACKGROUND_SHARE = 0.15  # A searcher is in clean air at least this often.
HIT_NOISES, BACKGROUND_STEADY_TO = 4.5, 0.05
LEAST_NOISE_PPM = 1e-3


class WhiffDetector:
    """A hit is a mean that stands well above the lowest of the recent ones, which are the background."""

    def __init__(self, noise_ppm: float | None) -> None:
        self._told_noise_ppm = noise_ppm
        self._recent_ppm: deque[float] = deque(maxlen=REMEMBERED)
        self._count = 0
        self._background_ppm = self._margin_ppm = 0.0

    def judge(self, ppm: float) -> tuple[bool, float] | None:
        """Whether it is a hit, and its excess. None until the background is known."""
        self._recent_ppm.append(ppm)
        self._count += 1
        if self._count < FEWEST:
            return None
        if (self._count - FEWEST) % REVIEW_EVERY == 0:
            self._review()
        excess_ppm = ppm - self._background_ppm
        return excess_ppm > self._margin_ppm, excess_ppm

    def _review(self) -> None:
        recent_ppm = np.array(self._recent_ppm)
        self._background_ppm = float(np.quantile(recent_ppm, BACKGROUND_SHARE))
        # The lower quartile of the steps between normal values is 0.45 of their deviation. Gas makes larger ones.
        seen_ppm = float(np.quantile(np.abs(np.diff(recent_ppm)), 0.25)) / 0.45
        noise_ppm = max(self._told_noise_ppm or seen_ppm, LEAST_NOISE_PPM)
        self._margin_ppm = HIT_NOISES * noise_ppm + BACKGROUND_STEADY_TO * abs(self._background_ppm)
