"""What waits for the estimator. It never grows: readings are merged, and in the end the oldest are let go."""

from dataclasses import replace
from itertools import pairwise

from plumefinder.mission.log_format import Entry
from plumefinder.model.reading import Reading

MOST_WAITING = 64
MERGE_WITHIN_S = 1.0


class Backlog:
    def __init__(self) -> None:
        self._entries: list[Entry] = []

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, entry: Entry) -> None:
        entries = self._entries
        entries.append(entry)
        if len(entries) <= MOST_WAITING:
            return
        readings = [(index, entry) for index, entry in enumerate(entries) if isinstance(entry, Reading)]
        pairs = [
            (second.time_s - first.time_s, index, first, second)
            for (index, first), (following, second) in pairwise(readings)
            # A hit stands for its own second: merging two would raise the share of hits.
            if following == index + 1 and first.hit is None and second.hit is None
        ]
        gap_s, index, first, second = min(pairs, key=lambda pair: pair[0]) if pairs else (None, 0, None, None)
        if gap_s is not None and gap_s <= MERGE_WITHIN_S and first and second:
            entries[index : index + 2] = [_midway(first, second)]
        else:
            del entries[readings[0][0] if readings else 0]

    def take_all(self) -> list[Entry]:
        entries, self._entries = self._entries, []
        return entries


def _midway(first: Reading, second: Reading) -> Reading:
    names = ("time_s", "east_m", "north_m", "ppm")
    return replace(second, **{name: (getattr(first, name) + getattr(second, name)) / 2 for name in names})
