"""Begins, resumes and restarts the search. Each Finder has a log of its own."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace

from plumefinder.drivers.samples import Fix
from plumefinder.drivers.workers import Worker
from plumefinder.mission.log_format import Content, Entry, Marks, Search
from plumefinder.model.config import Config
from plumefinder.model.errors import InputError
from plumefinder.model.frame import Origin
from plumefinder.model.reading import Reading
from plumefinder.unit.history import with_readings_changed
from plumefinder.unit.searcher import Searcher
from plumefinder.unit.sensor_defaults import with_assumed_floor
from plumefinder.unit.storage import Storage
from plumefinder.unit.team_inbox import is_from_team
from plumefinder.unit.unfinished import Unfinished, read_unfinished

DATE_WITHIN_S = 3.0
RESTART_AFTER_S, LONGEST_RESTART_S = 3.0, 300.0
SOUND_AFTER_S = 60.0  # A crash after running this long does not follow from the one before.


class Searches:
    def __init__(
        self,
        config: Config,
        seed: int,
        storage: Storage,
        new_worker: Callable[[str], Worker],
        clock: Callable[[], float],
        on_begin: Callable[[Search], None],
    ) -> None:
        self.config, self._seed, self._storage = config, seed, storage
        self._new_worker, self._clock, self._on_begin = new_worker, clock, on_begin
        self._worker = new_worker("estimator")
        self.current: Searcher | None = None
        self.unfinished: Unfinished | None = None  # Set while the operator is being asked about it.
        self._task: asyncio.Task[None] | None = None
        self._crashes = 0
        self.number = 0  # Of searches begun or resumed. A restart or a change of gas goes on with the same one.
        self.on_reading: Callable[[Search, Reading], None] = lambda search, reading: None

    async def open(self, latest_fix: Callable[[], Fix | None]) -> None:
        """At the first fix: resume a search that was cut off minutes ago and nearby, or ask, or begin."""
        number, unfinished = self._storage.memory.open_search, None
        if number is not None:
            try:
                unfinished = await self._worker.run(lambda: read_unfinished(self._storage.logs.path(number)))
            except (InputError, OSError) as error:
                self._log("note", {"not_resumed": str(error)})
        while (fix := latest_fix()) is None:
            await asyncio.sleep(0.05)
        if unfinished is None or not self._can_resume(unfinished.search):
            self.begin_anew(fix)
            return
        # The board has no clock of its own, so the gap is told by the satellites' date.
        deadline_s = self._clock() + DATE_WITHIN_S
        while (fix := latest_fix() or fix).utc is None and self._clock() < deadline_s:
            await asyncio.sleep(0.05)
        if self.current is None:
            self.unfinished = unfinished
            if unfinished.is_recent_and_near(fix):
                self.resume()

    def resume(self) -> None:
        if unfinished := self.unfinished:
            self.config = self.config.model_copy(update={"gas": unfinished.search.config.gas})
            self.number += 1
            self._begin(unfinished.search.origin, unfinished.entries, unfinished.marks)

    def begin_anew(self, fix: Fix) -> None:
        origin = Origin.of(self.config.site) or Origin(fix.latitude, fix.longitude)
        self.number += 1
        # What teammates have sent so far is forgotten too, and not fetched again.
        self._begin(origin, [], self.current.inbox.marks if self.current else {})

    def change_gas(self, name: str, ppm_ratio: float) -> None:
        """The sensor reads %LEL, so its past readings were other ppm than they were taken for.

        Teammates' readings were of the old gas, so they go. Those of the new one are fetched.
        """
        self.config = self.config.model_copy(update={"gas": name})
        if searcher := self.current:
            own = [entry for entry in searcher.handover() if not is_from_team(entry)]
            rescaled = with_readings_changed(
                own, lambda reading: replace(reading, ppm=reading.ppm and reading.ppm * ppm_ratio)
            )
            self._begin(searcher.search.origin, rescaled, {})

    def mend_log(self) -> None:
        """A log that a full disk has cut cannot be replayed to its end, so the search goes on in a new one."""
        if not self._storage.logs.is_cut or self._storage.problem:
            return
        if (searcher := self.current) is None:
            self._storage.logs.begin_next()
        elif not searcher.crash:  # Or else its restart will.
            self._begin(searcher.search.origin, searcher.handover(), searcher.inbox.marks)

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    def _begin(self, origin: Origin, carried: Sequence[Entry], marks: Marks) -> None:
        if self.current:
            self.stop()
            self._storage.logs.begin_next()
            if self.current.is_hung:
                self._worker = self._new_worker("estimator")
        search, self.unfinished = Search(with_assumed_floor(self.config), self._seed, origin), None
        self.current = Searcher(
            search, carried, marks, self._worker, self._log, self._clock, lambda *shared: self.on_reading(*shared)
        )
        self._task = asyncio.create_task(self._run(self.current))
        self._on_begin(search)

    async def _run(self, searcher: Searcher) -> None:
        # The old log stays the one to resume from until the new one holds what was carried over.
        number, started_s = self._storage.logs.number, self._clock()
        timer = asyncio.get_running_loop().call_later(2.0, lambda: self._storage.remember(open_search=number))
        try:
            await searcher.run()
        finally:
            timer.cancel()
        has_run_well = searcher.finder is not None and self._clock() - started_s > SOUND_AFTER_S
        self._crashes = 1 if has_run_well else self._crashes + 1
        await asyncio.sleep(min(RESTART_AFTER_S * 2 ** min(self._crashes - 1, 10), LONGEST_RESTART_S))
        entries = searcher.handover()
        if searcher.finder is None:  # The history itself may be what it cannot digest.
            own = [entry for entry in entries if not is_from_team(entry)]
            entries = own if len(own) < len(entries) else [entry for entry in own if not isinstance(entry, Reading)]
        self._task = None
        self._begin(searcher.search.origin, entries, searcher.inbox.marks)

    def _can_resume(self, search: Search) -> bool:
        # An instrument that reads ppm alarms by the configured gas, which an old search must not change.
        is_other_gas = self.config.gas_sensor.unit == "ppm" and search.config.gas != self.config.gas
        return not is_other_gas and search.config.antenna.is_fitted == self.config.antenna.is_fitted

    def _log(self, topic: str, content: Content) -> None:
        self._storage.logs.add(topic, self._clock(), content)
