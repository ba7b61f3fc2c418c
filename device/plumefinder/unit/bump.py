"""The bump test. Its gas sounds the alarms, and is kept from the search until it has cleared."""

from enum import Enum

GAS_WITHIN_S = 60.0
CLEAR_FOR_S = 3.0


class Phase(Enum):
    IDLE = ""
    TESTING = "Bump test: apply gas"
    CLEARING = "Bump test: take the gas off"


class BumpTest:
    def __init__(self, settling_s: float) -> None:
        self._settling_s = settling_s
        self.phase = Phase.IDLE
        self._started_s = self._since_s = self._clean_ppm = 0.0

    def start(self, now_s: float, clean_ppm: float, phase: Phase = Phase.TESTING) -> None:
        """Readings up to `clean_ppm` will count as free of the test's gas."""
        self.phase, self._started_s, self._since_s, self._clean_ppm = phase, now_s, now_s, clean_ppm

    def is_overdue(self, now_s: float) -> bool:
        """The test's gas should be long gone, so what is still read is probably real."""
        return self.phase is Phase.CLEARING and now_s - self._started_s > 2 * GAS_WITHIN_S + self._settling_s

    def update(self, now_s: float, ppm: float | None, has_alarmed: bool) -> bool | None:
        """Whether the test passed, at the moment when that is decided."""
        if self.phase is Phase.TESTING and (has_alarmed or now_s - self._since_s > GAS_WITHIN_S):
            self.phase, self._since_s = Phase.CLEARING, now_s
            return has_alarmed
        if self.phase is Phase.CLEARING:
            if ppm is None or ppm > self._clean_ppm:
                self._since_s = now_s
            elif now_s - self._since_s > self._settling_s + CLEAR_FOR_S:
                self.phase = Phase.IDLE
        return None
