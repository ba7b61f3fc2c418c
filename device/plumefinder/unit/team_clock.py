"""UTC for a board that has no clock of its own."""

STEP_S = 1.0
SETTLES_S = 5.0


class UtcClock:
    """It runs with the unit's steady clock, and steps only when the GPS has disagreed for a while."""

    def __init__(self) -> None:
        self.at_zero_s: float | None = None  # The UTC of mission time 0.
        self._agreed_s = 0.0

    def take(self, time_s: float, utc_s: float) -> None:
        if self.at_zero_s is not None and abs(utc_s - time_s - self.at_zero_s) <= STEP_S:
            self._agreed_s = time_s
        elif self.at_zero_s is None or time_s - self._agreed_s > SETTLES_S:
            self.at_zero_s, self._agreed_s = utc_s - time_s, time_s

    def utc_s(self, time_s: float) -> float | None:
        return None if self.at_zero_s is None else self.at_zero_s + time_s
