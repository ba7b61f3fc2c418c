"""The station's Finder, and the journal of its inputs. Everything here blocks.

A Finder's result depends on the order and the batching of its inputs. A restart therefore replays the journal, which
reproduces the posterior exactly, where a new fit of the same readings could settle on another leak.
"""

import json
import math
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from plumefinder.finder import Finder
from plumefinder.mission.log_format import Content, Entry, Search, entry_content, entry_of
from plumefinder.mission.replay import caught_up, consume
from plumefinder.model.events import GasExcluded, Joined
from plumefinder.model.reading import Reading
from plumefinder.station.estimate import Estimate
from plumefinder.station.feed import events_between
from plumefinder.station.history import MAX_SAMPLED_READINGS, History

MAX_REPLAYED_READINGS = 100_000  # A replay costs as much CPU time as the live run did.
MAX_APPENDED_AGE_S = 30.0  # An older backlog is fitted in time order with the rest, as `locate` does.
SEQUENTIAL_ENTRY_COUNT = 1000  # The end of a first step: a survey does not follow several leaks, or changes, as well.


class JournaledFinder:
    def __init__(self, history: History, search: Search, zero_utc_s: float, shown: Estimate) -> None:
        """Bring a Finder up to date with `history` and the orders in `search`. `shown` is the stored estimate."""
        self._history, self._origin, self._zero_utc_s = history, search.origin, zero_utc_s
        self._last_s: dict[str | None, float] = {}
        self._reading_count = 0
        self._sample: list[Reading] = []  # Every `_stride`-th reading, for the headline.
        self._stride = 1
        self._gas_events: Sequence[GasExcluded] = []
        self._step: Content = {"entries": []}
        self._unsaved_steps: list[bytes] = []
        self._is_journaled = history.count <= MAX_REPLAYED_READINGS
        # Whether the Finder has had input that the stored estimate does not include.
        self.has_new_input = shown.reading_count < history.count
        if not self._resume(search):
            entries = list(history.entries())
            self._start(search, entries)
            self._step = {"search": search.as_content(), "entries": list(map(entry_content, entries))}
            self._step["started_count"] = len(entries)
            self.has_new_input |= shown.state is None or (self._get_newest_utc_s() or 0.0) > shown.view["at_s"]

    def _resume(self, search: Search) -> bool:
        """Replay the journal and add the input that it lacks. Return False if a new fit is needed instead."""
        history = self._history
        if not (steps := history.store.load_finder_steps(history.mission.id) if self._is_journaled else []):
            return False
        self._replay(json.loads(zlib.decompress(step)) for step in steps)
        entries = list(self._select_new(history.entries(math.inf)))
        earliest_s = max(self._last_s.values(), default=-math.inf) - MAX_APPENDED_AGE_S
        if any(isinstance(entry, Reading) and entry.time_s < earliest_s for entry in entries):
            return False
        for entry in (*entries, *events_between(self._finder.config, search.config)):
            self.add(entry)
        return True

    def add(self, entry: Entry) -> None:
        if not (isinstance(entry, Joined) and self._finder.teammates.get(entry.unit) == entry):
            self._consume(entry)
            self._step["entries"].append(entry_content(entry))
            self.has_new_input = True

    def finish_step(self, gas_events: Sequence[GasExcluded], reading_count: int) -> Estimate:
        """Return the estimate after the entries so far, and store both.

        `gas_events` are the mission's alarms. `reading_count` is the number of stored readings processed so far.
        """
        if gas_events != self._gas_events:
            self._gas_events = gas_events
            for event in gas_events:
                self.add(event)
        estimate = Estimate.from_finder(self._finder, self._sample, self._origin, self._get_newest_utc_s())
        estimate = replace(estimate, reading_count=reading_count)
        if self._is_journaled and self._reading_count <= MAX_REPLAYED_READINGS:
            self._unsaved_steps.append(zlib.compress(json.dumps(self._step).encode()))
        self._step, self.has_new_input = {"entries": []}, False
        if estimate.state:
            with suppress(sqlite3.Error):  # The intake reports the disk, and the next step saves these too.
                self._history.store.save_estimate(self._history.mission.id, estimate.as_stored(), self._unsaved_steps)
                self._unsaved_steps = []
        return estimate

    def _get_newest_utc_s(self) -> float | None:
        return self._zero_utc_s + max(self._last_s.values()) if self._last_s else None

    def _replay(self, steps: Iterable[Content]) -> None:
        for step in steps:
            entries, started_count = list(map(entry_of, step["entries"])), step.get("started_count", 0)
            if "search" in step:
                self._start(Search.of(step["search"]), entries[:started_count])
            for entry in entries[started_count:]:
                self._consume(entry)
            Estimate.query_finder(self._finder)

    def _start(self, search: Search, entries: list[Entry]) -> None:
        self._last_s, self._reading_count, self._sample, self._stride = {}, 0, [], 1
        surveyed = entries[:-SEQUENTIAL_ENTRY_COUNT]
        self._finder: Finder = caught_up(search, surveyed)[0]
        for entry in surveyed:
            self._count(entry)
        for entry in entries[-SEQUENTIAL_ENTRY_COUNT:]:
            self._consume(entry)

    def _consume(self, entry: Entry) -> None:
        consume(self._finder, entry)
        self._count(entry)

    def _count(self, entry: Entry) -> None:
        if not isinstance(entry, Reading):
            return
        self._last_s[entry.unit] = entry.time_s
        if self._reading_count % self._stride == 0:
            self._sample.append(entry)
        self._reading_count += 1
        if len(self._sample) > MAX_SAMPLED_READINGS:
            self._sample, self._stride = self._sample[::3], self._stride * 3

    def _select_new(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """Yield the readings that the journal lacks, each unit's after its description."""
        descriptions: dict[str | None, Joined] = {}
        for entry in entries:
            if isinstance(entry, Joined):
                descriptions[entry.unit] = entry
            elif isinstance(entry, Reading) and entry.time_s > self._last_s.get(entry.unit, -math.inf):
                yield from (descriptions[entry.unit], entry)
