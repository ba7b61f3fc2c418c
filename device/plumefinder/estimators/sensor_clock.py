"""Keeps one sensor's time monotonic, so that a wrong timestamp costs no later reading."""

import math

from plumefinder.model.errors import InputError

MIN_JUMP_S = 30.0
JUMP_STEP_RATIO, GAP_STEP_RATIO = 10.0, 1.5


class SensorClock:
    """A forward jump counts once the next reading confirms it. A backward jump is a clock that was set."""

    def __init__(self) -> None:
        self.elapsed_s = 0.0  # The sum of the steps between readings, for filters.
        self._last_s: float | None = None  # As given.
        self._before_gap_s = math.inf  # The last time before the latest step that was unusually long.
        self._step_s = self._offset_s = self._corrected_s = 0.0
        self._was_refused = False

    def correct_time_s(self, time_s: float, validates_order: bool) -> float:
        """Return `time_s` on the monotonic scale.

        If `validates_order`, raise InputError for a reading that is slightly out of order, but never for two in a row.
        """
        last_s = self._last_s
        if last_s is None:
            self._last_s = self._corrected_s = time_s
            return time_s
        step_s, jump_s = time_s - last_s, max(MIN_JUMP_S, JUMP_STEP_RATIO * self._step_s)
        expected_s = self._corrected_s + self._step_s
        if step_s >= 0.0:
            self.elapsed_s += step_s
            self._corrected_s = expected_s if step_s > jump_s else max(time_s + self._offset_s, self._corrected_s)
            if self._step_s and step_s > GAP_STEP_RATIO * self._step_s:
                self._before_gap_s, step_s = last_s, GAP_STEP_RATIO * self._step_s
            if step_s:
                self._step_s = min(step_s, jump_s)
        else:
            was_gap_wrong = time_s >= self._before_gap_s
            if validates_order and not (was_gap_wrong or self._was_refused or -step_s > jump_s):
                self._was_refused = True
                raise InputError(
                    f"time_s went back from {last_s:g} to {time_s:g} for one sensor. "
                    "Give each sensor's readings in time order, and name each unit and sensor."
                )
            self.elapsed_s += self._step_s
            if time_s + self._offset_s < self._corrected_s:
                self._offset_s = expected_s - time_s
            self._corrected_s = max(time_s + self._offset_s, self._corrected_s)
        self._last_s, self._was_refused = time_s, False
        return self._corrected_s
