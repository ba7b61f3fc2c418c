"""Moth antennae behind a preamplifier: the voltages at the converter's inputs."""

import math
from collections import deque

import numpy as np

from plumefinder.emulator.faults import AntennaFault, AnyFault
from plumefinder.model.hardware import Antenna

# At the converter, after Myrick and Baker's gain of 110: a whiff of 0.5 mV, over tens of microvolts.
WHIFF_V, WHIFF_SPREAD, CHANNEL_SPREAD = 0.055, 0.35, 0.3  # The spreads are of the logarithm.
RISE_S, RECOVERY_S, HIGH_PASS_S, WHIFF_LASTS_S = 0.05, 0.3, 1.06, 6.0
NOISE_V, DRIFT_V, DRIFT_MEMORIES_S = 0.002, 0.003, np.array([0.1, 1.0, 10.0, 100.0])  # Equal parts a decade: 1/f.
HUM_V, LOUD_HUM_V, MAINS_HZ = 0.002, 0.15, 59.98
FADES_IN_S = (7200.0, 14_400.0)
WAVE_EVERY_S, WAVED_STRENGTH = (1.5, 3.0), 1.5
DEAD_CHANNEL, CLIPPED_CHANNEL, CLIPPED_GAIN, DEAD_NOISE_V = 0, -1, 400.0, 1.8e-5
STEP_S = 0.01


def _depolarisation(age_s: float) -> float:
    """A fast fall and a slow recovery, through the amplifier's 0.15 Hz high-pass, which makes it overshoot."""

    def high_passed(decay_s: float) -> float:
        own, filters = math.exp(-age_s / decay_s), math.exp(-age_s / HIGH_PASS_S)
        return (HIGH_PASS_S * own - decay_s * filters) / (HIGH_PASS_S - decay_s)

    return (high_passed(RISE_S) - high_passed(RECOVERY_S)) / 0.54


class Antennae:
    def __init__(self, settings: Antenna, rng: np.random.Generator, faults: set[AnyFault]) -> None:
        channels = settings.channels
        self._rng, self._faults, self._bias_v = rng, faults, settings.range_v / 2
        self._gains_v = WHIFF_V * rng.lognormal(0.0, CHANNEL_SPREAD, channels) * rng.choice((-1.0, 1.0), channels)
        self._fades_in_s, self._hum_shares = rng.uniform(*FADES_IN_S, channels), rng.uniform(0.5, 1.0, channels)
        self._drifts_v = DRIFT_V * rng.standard_normal((channels, len(DRIFT_MEMORIES_S)))
        self._kept = np.exp(-STEP_S / DRIFT_MEMORIES_S)
        self._kicks_v = DRIFT_V * np.sqrt(1 - self._kept**2)
        self._whiffs: deque[tuple[float, float]] = deque()  # Time and strength.
        self._next_wave_s, self._step = 0.0, -1
        self._levels_v: list[float] = []

    def add_whiff(self, time_s: float, strength: float = 1.0) -> None:
        self._whiffs.append((time_s, strength * self._rng.lognormal(0.0, WHIFF_SPREAD)))

    def volts(self, channel: int, time_s: float) -> float:
        """Times must not go back."""
        if (step := int(time_s / STEP_S)) != self._step:
            self._step = step
            self._advance(time_s)
        channels, hum_v = len(self._levels_v), LOUD_HUM_V if AntennaFault.HUM in self._faults else HUM_V
        if channel >= channels or (channel == DEAD_CHANNEL and AntennaFault.DEAD_CHANNEL in self._faults):
            return self._bias_v + self._rng.normal(0.0, DEAD_NOISE_V)
        signal_v = self._levels_v[channel] + hum_v * self._hum_shares[channel] * math.sin(math.tau * MAINS_HZ * time_s)
        is_clipped = channel == CLIPPED_CHANNEL % channels and AntennaFault.CLIPPED_CHANNEL in self._faults
        return max(self._bias_v + signal_v * (CLIPPED_GAIN if is_clipped else 1.0), 0.0)

    def _advance(self, time_s: float) -> None:
        if AntennaFault.WAVED_SOURCE in self._faults and time_s >= self._next_wave_s:
            self._next_wave_s = time_s + self._rng.uniform(*WAVE_EVERY_S)
            self.add_whiff(time_s, WAVED_STRENGTH)
        while self._whiffs and time_s - self._whiffs[0][0] > WHIFF_LASTS_S:
            self._whiffs.popleft()
        draws = self._rng.standard_normal((len(self._drifts_v), 1 + len(DRIFT_MEMORIES_S)))
        self._drifts_v = self._drifts_v * self._kept + self._kicks_v * draws[:, 1:]
        levels_v = self._drifts_v.sum(axis=1) + NOISE_V * draws[:, 0]
        if response := sum(size * _depolarisation(time_s - at_s) for at_s, size in self._whiffs if at_s < time_s):
            # Whiffs on each other's heels add up only so far.
            levels_v += 4 * math.tanh(response / 4) * self._gains_v * np.exp(-time_s / self._fades_in_s)
        self._levels_v = levels_v.tolist()
