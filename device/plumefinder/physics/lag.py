"""A sensor's first-order lag and its inverse: Anderson and Leang (2025), Eq. (1) and (3) to (5).

Departures: the gain b is 1, so that a steady reading is the true one; the compensator's pole is
10/τ, not 10τ; and both are discretised exactly for gas that is constant over each step, of any length.
"""

import math
from dataclasses import dataclass

from plumefinder.model.config import Sensor

POLE_TIMES_LAG = 10.0


def settled_share(step_s: float, time_constant_s: float) -> float:
    """How much of the way to its input a first-order system moves in one step."""
    return -math.expm1(-step_s / time_constant_s) if time_constant_s > 0.0 else 1.0


@dataclass(frozen=True, slots=True)
class Lag:
    rise_s: float
    recovery_s: float

    @classmethod
    def of(cls, sensor: Sensor) -> "Lag":
        return cls(sensor.rise_s, sensor.rise_s if sensor.recovery_s is None else sensor.recovery_s)

    def time_constant_s(self, change_ppm: float) -> float:
        return self.rise_s if change_ppm > 0.0 else self.recovery_s

    def respond(self, shown_ppm: float, true_ppm: float, step_s: float) -> float:
        """What the sensor shows after one step in the true gas: Eq. (1)."""
        gap_ppm = true_ppm - shown_ppm
        return shown_ppm + gap_ppm * settled_share(step_s, self.time_constant_s(gap_ppm))

    def max_speed_mps(self, sweep_m: float) -> float:
        """The fastest sweep that the lag does not smear: Eq. (3)."""
        return sweep_m / (20.0 * math.pi * max(self.rise_s, self.recovery_s))


class Compensator:
    """Recovers the gas from a lagging sensor's readings: Eq. (4) and (5)."""

    def __init__(self, lag: Lag, floor_ppm: float = 0.0) -> None:
        self._lag = lag
        self.floor_ppm = floor_ppm  # Lowered by any reading that shows it to be lower.
        self._time_s: float | None = None
        self._shown_ppm = self._output_ppm = 0.0
        self.step_gain = 0.0  # The output adds about this multiple of the last change in the reading.
        self.hidden_ppm = 0.0  # How much more gas the floor may have hidden from the output.

    def compensate(self, time_s: float, shown_ppm: float) -> float:
        step_s = 0.0 if self._time_s is None else time_s - self._time_s
        if step_s <= 0.0 and self._time_s is not None and self._lag.rise_s + self._lag.recovery_s > 0.0:
            return self._output_ppm + shown_ppm - self._shown_ppm  # No time has passed to take a slope over.
        if 0.0 < shown_ppm < self.floor_ppm:
            self.floor_ppm = shown_ppm
        if step_s > 0.0:
            self.step_gain = 1.0 / settled_share(step_s, (self._lag.rise_s + self._lag.recovery_s) / 2) - 1.0
        self.hidden_ppm = 0.0 if self._shown_ppm else self.floor_ppm * self.step_gain
        if step_s <= 0.0 or (self.floor_ppm and not shown_ppm):
            self._output_ppm = shown_ppm
        else:
            # Below its floor the sensor's state is hidden: the least change that fits is from the floor.
            before_ppm = self._shown_ppm or self.floor_ppm
            change_ppm = shown_ppm - before_ppm
            lag_s = self._lag.time_constant_s(change_ppm)
            inverse_ppm = before_ppm + change_ppm / settled_share(step_s, lag_s)
            smoothing = settled_share(step_s, lag_s / POLE_TIMES_LAG)
            self._output_ppm = smoothing * inverse_ppm + (1.0 - smoothing) * self._output_ppm
        self._time_s, self._shown_ppm = time_s, shown_ppm
        return self._output_ppm
