"""The unit's numbered logs, and what becomes of their messages while the disk takes none."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from plumefinder.mission.log_format import Content
from plumefinder.mission.log_writer import LogWriter

LOG_NAME = re.compile(r"mission-(\d{6,})\.mcap")
MOST_WAITING_BYTES = 20_000_000
SEARCH_SHARE = 0.8  # Of those. The rest is kept for the record, which is far smaller than the search's messages.
RECORD_TOPICS = ("sample", "checkpoint", "alert", "note", "hit", "channels")


@dataclass(slots=True)
class Gap:
    """A span in which nothing was logged."""

    from_s: float
    until_s: float
    samples: int = 0


class Logbook:
    """It never deletes a log. Messages wait in memory; then only the record does; then they are only counted."""

    def __init__(self, folder: Path, is_disk_failing: Callable[[], bool]) -> None:
        self._folder, self._is_disk_failing = folder, is_disk_failing
        self.most_waiting_bytes = MOST_WAITING_BYTES
        self.number = self.lost_samples = 0
        self.gap: Gap | None = None
        self.is_cut = False  # The open log lacks part of its search, so it takes no more: that would not replay.
        with suppress(OSError):
            numbers = (LOG_NAME.fullmatch(path.name) for path in folder.iterdir())
            self.number = max((int(number[1]) for number in numbers if number), default=0)
        self._logs: list[LogWriter] = []  # The last is the open one.
        self.begin_next()

    def path(self, number: int | None = None) -> Path:
        """By default, the open log's."""
        return self._folder / f"mission-{self.number if number is None else number:06d}.mcap"

    def begin_next(self) -> None:
        """Logs are numbered, as the board's clock may be anything."""
        if self._logs:
            self._logs[-1].finish()
        self.number, self.is_cut = self.number + 1, False
        self._logs.append(LogWriter(self.path()))

    def add(self, topic: str, time_s: float, content: Content) -> None:
        if self._is_disk_failing():
            waiting_bytes = sum(log.waiting_bytes for log in self._logs)
            self.is_cut |= waiting_bytes > SEARCH_SHARE * self.most_waiting_bytes
            self._logs[-1].adds_locations = not self.is_cut  # They repeat the checkpoints, for viewers.
            if waiting_bytes > self.most_waiting_bytes:
                self.gap = gap = self.gap or Gap(time_s, time_s)
                gap.from_s, gap.until_s = min(gap.from_s, time_s), max(gap.until_s, time_s)
                gap.samples += topic == "sample"
                self.lost_samples += topic == "sample"
                return
        if self.gap:
            self._end_gap()
        if topic in RECORD_TOPICS or not self.is_cut:
            self._logs[-1].add(topic, time_s, content)

    def unsaved(self) -> list[LogWriter]:
        self._logs[:-1] = [log for log in self._logs[:-1] if not log.is_saved]
        return [log for log in self._logs if not log.is_saved]

    def finish(self) -> None:
        self._end_gap()
        self._logs[-1].finish()

    def _end_gap(self) -> None:
        if gap := self.gap:
            self._logs[-1].add("note", gap.until_s, {"not_logged": asdict(gap)})
        self.gap = None
