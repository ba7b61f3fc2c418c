"""UTC by the units' GPS, for a station whose own clock may be wrong."""

import statistics
from collections.abc import Callable, Container

MAX_CLOCK_ERROR_S = 3.0


class TeamClock:
    def __init__(self, utc_now: Callable[[], float]) -> None:
        self._utc_now = utc_now
        self.offsets_s: dict[str, float] = {}  # The station's clock minus each unit's, at its last dated status.
        self.error_s = 0.0  # The station's clock minus the team's. Zero while within MAX_CLOCK_ERROR_S.

    @property
    def now_s(self) -> float:
        return self._utc_now() - self.error_s

    def update(self, unit: str, utc_s: float, connected_units: Container[str]) -> None:
        self.offsets_s[unit] = self._utc_now() - utc_s
        self.offsets_s = {name: offset_s for name, offset_s in self.offsets_s.items() if name in connected_units}
        offsets_s = self.offsets_s.values() or [0.0]
        # Of two middle values, the nearer to the station's own clock.
        error_s = min(statistics.median_low(offsets_s), statistics.median_high(offsets_s), key=abs)
        self.error_s = error_s if abs(error_s) > MAX_CLOCK_ERROR_S else 0.0
