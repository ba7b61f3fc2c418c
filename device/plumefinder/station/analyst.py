"""The station's Finder, on its worker. Nothing waits for it, and what waits on it is bounded."""

import asyncio
import logging
import math
import time
from collections import deque
from collections.abc import Iterable

from plumefinder.drivers.workers import Worker
from plumefinder.mission.log_format import Entry, Search
from plumefinder.mission.warming import warm_up
from plumefinder.model.events import GasExcluded
from plumefinder.model.reading import Reading
from plumefinder.station.estimate import Estimate
from plumefinder.station.finder_journal import JournaledFinder
from plumefinder.station.history import History

MOST_WAITING = 4000  # Twenty seconds of 50 units.
PERIOD_S = 1.0
BUSY_S = 0.4  # Of each period, so that the station keeps within one core.
SKIPPING_SHOWN_S = 30.0


class Analyst:
    """`history` holds all that came before the first `add`. `estimate` stands until the Finder has new input."""

    def __init__(
        self, search: Search, zero_utc_s: float, history: History, estimate: Estimate, gas_events: list[GasExcluded]
    ) -> None:
        self._search, self._zero_utc_s, self._history = search, zero_utc_s, history
        self.gas_events = gas_events  # The mission's alarms so far. The caller keeps this up to date.
        self._included_gas_events = [] if estimate.is_contradicted_by(gas_events) else gas_events
        self.reading_count = history.count  # Of the mission's stored readings. The caller keeps this up to date.
        self._included_reading_count = history.count
        self._error: str | None = None
        self._waiting: deque[Entry] = deque()
        self._urgent: dict[tuple[type, str | None], Entry] = {}  # Events that a full queue has pushed out.
        self._skipped_s = -math.inf
        self.skipped = 0
        self.estimate = estimate if estimate.state else Estimate.lacking("Working out the estimate.")

    @property
    def problem(self) -> str | None:
        if self._error or time.monotonic() - self._skipped_s > SKIPPING_SHOWN_S:
            return self._error
        return f"The estimate cannot keep up, and has left out {self.skipped:,} readings. They are stored."

    def add(self, entries: Iterable[Entry]) -> None:
        self._waiting.extend(entries)
        while len(self._waiting) > MOST_WAITING:
            if isinstance(oldest := self._waiting.popleft(), Reading):
                self.skipped, self._skipped_s = self.skipped + 1, time.monotonic()
            else:
                self._urgent[type(oldest), getattr(oldest, "unit", None)] = oldest

    async def run(self, worker: Worker) -> None:
        """Returns only if the estimator raises."""
        try:
            finder = await worker.run(self._restore_finder)
            while True:
                started_s = time.monotonic()
                has_new_readings = self.reading_count != self._included_reading_count
                has_new_alarms = self.gas_events != self._included_gas_events
                if self._waiting or finder.has_new_input or has_new_readings or has_new_alarms:
                    await self._advance(finder, worker)
                await asyncio.sleep(max(PERIOD_S - (time.monotonic() - started_s), PERIOD_S / 4))
        except Exception as error:  # Any estimator may be plugged in, and alarms and storage must outlive it.
            logging.getLogger(__name__).exception("The estimator stopped")
            self._error = f"The estimator has stopped, and will restart ({str(error)[:200]})."
            self.estimate = self.estimate if self.estimate.state else Estimate.lacking(self._error)

    def _restore_finder(self) -> JournaledFinder:
        warm_up(self._search.config)
        return JournaledFinder(self._history, self._search, self._zero_utc_s, self.estimate)

    async def _advance(self, finder: JournaledFinder, worker: Worker) -> None:
        # The worker has the batch to itself, and hands back what it had no time for.
        batch = deque([*self._urgent.values(), *self._waiting])
        self._urgent, self._waiting, self._included_gas_events = {}, deque(), self.gas_events
        self._included_reading_count = self.reading_count
        self.estimate = await worker.run(lambda: self._consume(finder, batch))
        self._waiting, later = batch, self._waiting
        self.add(later)

    def _consume(self, finder: JournaledFinder, batch: deque[Entry]) -> Estimate:
        until_s = time.thread_time() + BUSY_S
        while batch and time.thread_time() < until_s:
            finder.add(batch.popleft())
        pending_count = sum(isinstance(entry, Reading) for entry in batch)
        return finder.finish_step(self._included_gas_events, self._included_reading_count - pending_count)
