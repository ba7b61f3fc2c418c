"""Catches a sensor that has stuck, and a position that is worse than it claims."""

import math
from collections import deque
from itertools import pairwise

from plumefinder.model.config import Sensor
from plumefinder.model.reading import Reading

STUCK_READINGS = 6
CLEAN_NOISES = 5.0  # Above this, gas and noise together never hold still.
STUCK_WITHOUT_NOISE_S = 40.0
RESTLESS_STEPS, RESTLESS_SHARE, MOST_REPEATS = 32, 0.35, 8

JUMP_M, JUMP_IN_ERRORS, LONGEST_STEP_S = 10.0, 5.0, 5.0
SMOOTH_FIXES = 3
MAX_DROPOUT_S, DROPOUT_SPEED_RATIO, SPEED_MEAN_S = 30.0, 1.5, 5.0
MAX_FIX_PERIOD_S, MAX_ACCELERATION_MPS2 = 2.0, 2.0
FIX_MEMORY_S = 60.0  # How long a GPS error usually lasts.
WANDER_FIXES, FEWEST_WANDER_FIXES = 400, 40
WORSE_RATIO = 2.5


class StuckWatch:
    """A sensor that is known to be noisy and repeats one value is stuck, or saturated."""

    def __init__(self, sensor: Sensor) -> None:
        self._has_floor = sensor.floor_ppm > 0.0
        self._zero_is_clean = self._has_floor or not sensor.noise_ppm
        self._clean_ppm = CLEAN_NOISES * sensor.noise_ppm if sensor.noise_ppm and not self._has_floor else math.inf
        self._steps: deque[float] = deque(maxlen=RESTLESS_STEPS)
        self._ppm = self._stuck_ppm = self._since_s = math.nan
        self._repeats = 0

    def is_stuck(self, time_s: float, ppm: float) -> bool:
        if ppm != self._ppm:
            self._steps.extend([0.0] * min(self._repeats, RESTLESS_STEPS) + [ppm - self._ppm])
            self._ppm, self._since_s, self._repeats = ppm, time_s, 0
            return False
        self._repeats += 1
        if self._repeats < STUCK_READINGS or (ppm == 0.0 and self._zero_is_clean):
            return False
        reversals = sum(before * after < 0.0 for before, after in pairwise(self._steps))
        was_restless = reversals > RESTLESS_SHARE * max(len(self._steps), 12) and self._steps.count(0.0) < MOST_REPEATS
        is_quick = time_s - self._since_s < self._repeats * LONGEST_STEP_S  # Long means of clean air can repeat.
        if ((was_restless or ppm > self._clean_ppm) and is_quick) or (
            self._has_floor and time_s - self._since_s > STUCK_WITHOUT_NOISE_S
        ):
            self._stuck_ppm = ppm
        return ppm == self._stuck_ppm


class FixWatch:
    """The error of a wandering position, from the track itself. Horizontal vectors are east + 1j * north."""

    def __init__(self, speed_mps: float) -> None:
        self._speed_mps = speed_mps
        self._last: tuple[float, complex] | None = None  # The time and position of the last new fix.
        self._reading_s = -math.inf
        self._smooth_fixes = self._count = 0
        self.jump_m = self._velocity_mps = self._mean_velocity_mps = 0j
        self._peak_speed_mps = 0.0
        self._before_jump: tuple[complex, complex] | None = None  # jump_m before the last step, and its velocity.
        self._bends_m = (0j, 0j)
        self._wander_m2_per_s = 0.0

    def error_m(self, reading: Reading, claimed_m: float, time_s: float | None = None) -> float:
        """Exact positions, and those that a survey's samplers hop between, are left alone."""
        time_s = reading.time_s if time_s is None else time_s
        last, position_m = self._last, complex(reading.east_m, reading.north_m)
        reading_step_s, self._reading_s = time_s - self._reading_s, time_s
        if not claimed_m:
            self._last = None
            return 0.0
        # A logger that is faster than its receiver repeats each fix.
        if not last or position_m != last[1]:
            self._last = time_s, position_m
            step_s = min(time_s - last[0], max(reading_step_s, MAX_FIX_PERIOD_S)) if last else 0.0
            if last and 0.0 < step_s <= (MAX_DROPOUT_S if self._smooth_fixes >= SMOOTH_FIXES else LONGEST_STEP_S):
                self._add_step(position_m - last[1], step_s, claimed_m)
            else:
                self._smooth_fixes, self._before_jump = 0, None
        wander_m = math.sqrt(max(self._wander_m2_per_s, 0.0) * FIX_MEMORY_S / 2)
        is_worse = self._count >= FEWEST_WANDER_FIXES and wander_m > WORSE_RATIO * claimed_m
        return max(claimed_m, abs(self.jump_m), wander_m if is_worse else 0.0)

    def _add_step(self, step_m: complex, step_s: float, claimed_m: float) -> None:
        """A jump departs from the track's own velocity, because a survey's vehicle may far exceed `speed_mps`."""
        limit_m = max(JUMP_M, JUMP_IN_ERRORS * claimed_m)
        if step_s <= LONGEST_STEP_S:
            limit_m += 2 * self._speed_mps * (step_s + 1) + MAX_ACCELERATION_MPS2 * step_s**2 / 2
        else:  # During a dropout the carrier may turn, but it goes little faster than before.
            limit_m += DROPOUT_SPEED_RATIO * max(self._speed_mps, self._peak_speed_mps) * step_s
        before_jump, self._before_jump = self._before_jump, None
        bend_m = step_m - self._velocity_mps * step_s
        if min(abs(bend_m), abs(step_m)) < limit_m:
            self._follow(bend_m, step_s)
        elif before_jump and abs(step_m - before_jump[1] * step_s) < limit_m:
            self.jump_m = before_jump[0]  # The last step was a change of velocity.
        elif self._smooth_fixes >= SMOOTH_FIXES or self.jump_m:
            self._before_jump = self.jump_m, step_m / step_s
            self.jump_m = self.jump_m + bend_m if abs(self.jump_m + bend_m) >= JUMP_M else 0j
            return
        else:
            self._smooth_fixes = 0
        self._velocity_mps = step_m / step_s
        self._mean_velocity_mps += (self._velocity_mps - self._mean_velocity_mps) * min(step_s / SPEED_MEAN_S, 1.0)
        self._peak_speed_mps = max(self._peak_speed_mps, abs(self._mean_velocity_mps))

    def _follow(self, bend_m: complex, step_s: float) -> None:
        """A random walk makes each bend in the track undo the last. Turning does not, and jitter cancels here."""
        before_m, earlier_m = self._bends_m
        self._bends_m = bend_m, before_m
        self._smooth_fixes += 1
        if self._smooth_fixes > 3 and step_s < 0.6:  # Slower fixes bend with the walker's own turns.
            self._count += 1
            wander_m2_per_s = -(bend_m.conjugate() * (before_m + 4 * earlier_m)).real / 2 / step_s
            self._wander_m2_per_s += (wander_m2_per_s - self._wander_m2_per_s) / min(self._count, WANDER_FIXES)
