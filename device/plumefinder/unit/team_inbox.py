"""Teammates' readings on their way to the Finder: each once, each unit's in time order, and the units in turn."""

import math
from collections import deque
from collections.abc import Iterable, Sequence

from plumefinder.mission.log_format import Entry, Marks
from plumefinder.model.events import Joined
from plumefinder.model.reading import Reading

MOST_WAITING = 200  # From each teammate. The rest stays in its outbox until it is asked for.


class Inbox:
    def __init__(self, carried: Iterable[Entry], marks: Marks) -> None:
        self.marks = dict(marks)
        self._waiting: dict[str, deque[Entry]] = {}
        self._joined: dict[str, Joined] = {}
        self._last_s: dict[str, float] = {}
        for entry in carried:
            if isinstance(entry, Joined):
                self._joined[entry.unit] = entry
            elif isinstance(entry, Reading) and entry.unit:
                self._last_s[entry.unit] = entry.time_s

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def count(self, unit: str, stream: str) -> int:
        """The number of the reading that comes next."""
        marked, count = self.marks.get(unit, (stream, 0))
        return count if marked == stream else 0

    def has_room(self, unit: str) -> bool:
        return len(self._waiting.get(unit, ())) < MOST_WAITING

    def add(self, joined: Joined, readings: Sequence[Reading]) -> int:
        """How many were taken: one that is not later than the one before it is not."""
        unit, taken = joined.unit, 0
        for reading in readings:
            if reading.time_s > self._last_s.get(unit, -math.inf):
                waiting = self._waiting.setdefault(unit, deque())
                if self._joined.get(unit) != joined:
                    self._joined[unit] = joined
                    waiting.append(joined)
                waiting.append(reading)
                self._last_s[unit], taken = reading.time_s, taken + 1
        return taken

    def take(self, most: float = math.inf) -> list[Entry]:
        entries: list[Entry] = []
        while self._waiting and len(entries) < most:
            unit = next(iter(self._waiting))
            waiting = self._waiting.pop(unit)
            entries.append(waiting.popleft())
            if waiting:
                self._waiting[unit] = waiting
        return entries


def is_from_team(entry: Entry) -> bool:
    return isinstance(entry, Joined) or (isinstance(entry, Reading) and entry.unit is not None)
