"""One Finder on its worker, with everything that it consumes logged in that order."""

import asyncio
import math
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from plumefinder.drivers.workers import Worker
from plumefinder.mission.log_format import Content, Entry, Marks, Search, entry_content, state_content
from plumefinder.model.arrays import Floats
from plumefinder.model.config import Area
from plumefinder.model.errors import InputError
from plumefinder.model.events import Joined
from plumefinder.model.reading import Reading
from plumefinder.model.state import State
from plumefinder.unit.backlog import Backlog
from plumefinder.unit.history import History
from plumefinder.unit.team_inbox import Inbox, is_from_team

if TYPE_CHECKING:
    from plumefinder.finder import Finder

SHOWN_SAMPLES = 150
FEW_READINGS = 16
HEARD_AT_ONCE = 8  # The unit's own next reading waits for no more than these.
HEARD_PER_S = 250.0  # The estimator does their work at the unit's next reading, so a backlog must trickle in.
HUNG_AFTER_S = 1.9
REFITS_WITHIN_S = 30.0  # New wind or area has the whole search fitted again.
STARTS_WITHIN_S = 180.0  # A board that was installed without its kernels has to compile them.


@dataclass(frozen=True, slots=True)
class Advice:
    state: State
    time_s: float
    area: Area | None
    samples_m: Floats | None
    alarm_zones_m: Sequence[Floats] = ()


class Searcher:
    def __init__(
        self,
        search: Search,
        carried: Sequence[Entry],
        marks: Marks,
        worker: Worker,
        log: Callable[[str, Content], None],
        clock: Callable[[], float],
        on_reading: Callable[[Search, Reading], None],
    ) -> None:
        self.search, self._worker, self._log, self._clock = search, worker, log, clock
        self._history = History(carried)
        self.advice: Advice | None = None
        self.crash: str | None = None
        self.refusal: str | None = None  # The estimator's own words, if it stopped at input that it cannot use.
        self.finder: Finder | None = None  # Only the worker may touch it while the search runs.
        self._backlog, self._has_work = Backlog(), asyncio.Event()
        self._due_s = math.inf
        self._on_reading, self.inbox = on_reading, Inbox(self.history, marks)
        self._logged_marks: Marks = {}
        self._may_hear, self._undigested = True, 0

    @property
    def history(self) -> list[Entry]:
        """What a successor would start from."""
        return self._history.entries

    def add(self, entry: Entry) -> None:
        self._backlog.add(entry)
        self._has_work.set()
        if isinstance(entry, Reading):
            self._on_reading(self.search, entry)

    def hear(self, teammate: Joined, readings: Sequence[Reading]) -> int:
        """They wait until the unit's own are done. Returns how many were in time order, and so taken."""
        self._has_work.set()
        return self.inbox.add(teammate, readings)

    def handover(self) -> list[Entry]:
        return [*self.history, *self._backlog.take_all(), *self.inbox.take()]

    @property
    def is_hung(self) -> bool:
        return self._clock() > self._due_s

    async def run(self) -> None:
        """Returns only if the estimator raises."""
        self._log("search", self.search.as_content())
        self._log_marks()
        for number, entry in enumerate(self.history):
            self._log("carried", entry_content(entry))
            if number % 200 == 199:
                await asyncio.sleep(0)  # A long history must not hold up the alarms.
        try:
            self._due_s = self._clock() + STARTS_WITHIN_S
            await self._worker.run(self._start)
            while True:
                self._due_s = math.inf
                await self._has_work.wait()
                self._has_work.clear()
                if self._backlog:
                    await self._advance(self._backlog.take_all())
                # The default area is drawn around the first reading, which must be this unit's.
                if self.inbox and self._may_hear and self.advice and not self._backlog:
                    entries, self._may_hear = self.inbox.take(HEARD_AT_ONCE), False
                    asyncio.get_running_loop().call_later(len(entries) / HEARD_PER_S, self._hear_again)
                    self._log_marks()
                    await self._advance(entries)
        except Exception as error:  # Any estimator may be plugged in, and the alarms must outlive it.
            self.crash, self._due_s, self.advice = f"{type(error).__name__}: {error}", math.inf, None
            self.refusal = str(error) if isinstance(error, InputError) else None
            self._log("note", {"estimator_crash": traceback.format_exc()})

    def _hear_again(self) -> None:
        self._may_hear = True
        self._has_work.set()

    def _log_marks(self) -> None:
        """Before the readings that they count, so that a power cut can lose a few, but never have one count twice."""
        if changed := dict(self.inbox.marks.items() - self._logged_marks.items()):
            self._log("heard", dict(sorted(changed.items())))
            self._logged_marks |= changed

    async def _advance(self, entries: list[Entry]) -> None:
        for entry in entries:
            self._log("reading" if isinstance(entry, Reading) else "event", entry_content(entry))
        self._history.add(entries)
        self._undigested += len(entries)
        is_one_step = self._undigested <= FEW_READINGS and all(isinstance(entry, Reading) for entry in entries)
        self._due_s = self._clock() + (HUNG_AFTER_S if is_one_step else REFITS_WITHIN_S)
        states, advice = await self._worker.run(lambda: self._consume(entries))
        for state in states:
            self._log("state", state_content(state))
        if advice:
            self.advice, self._undigested = advice, 0

    def _start(self) -> None:
        # Imported here, on the worker: numba takes seconds to load on a board.
        from plumefinder.mission.replay import caught_up
        from plumefinder.mission.warming import warm_up

        warm_up(self.search.config)
        self.finder, _ = caught_up(self.search, self.history)

    def _consume(self, entries: list[Entry]) -> tuple[list[State], Advice | None]:
        from plumefinder.mission.replay import replayed

        assert self.finder
        states = list(replayed(self.finder, entries))
        if not states:
            return [], None
        time_s = max(entry.time_s for entry in entries if isinstance(entry, Reading) and not is_from_team(entry))
        samples_m = self.finder.samples_m(SHOWN_SAMPLES)
        return states, Advice(states[-1], time_s, self.finder.area, samples_m, self.finder.alarms.zones.outlines_m)
