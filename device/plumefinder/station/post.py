"""The command post: it joins the intake, the Finder, TAK and the browsers. Only quick work is done on the loop."""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from plumefinder.drivers.workers import ThreadWorker
from plumefinder.links.cot import unit_event
from plumefinder.links.tak import TakSender
from plumefinder.links.team_transport import Transport
from plumefinder.links.team_wire import Orders, Status
from plumefinder.mission.incident_alarms import build_gas_events
from plumefinder.mission.log_format import Content
from plumefinder.model.config import Config
from plumefinder.model.errors import InputError
from plumefinder.model.events import GasExcluded
from plumefinder.model.team import STATION
from plumefinder.station.analyst import Analyst
from plumefinder.station.audience import Audience
from plumefinder.station.board import STALE_AFTER_S, Board, mission_heading
from plumefinder.station.estimate import Estimate
from plumefinder.station.feed import Feed, events_between
from plumefinder.station.finder_journal import JournaledFinder
from plumefinder.station.history import History, reading_counts
from plumefinder.station.intake import Intake
from plumefinder.station.log_export import write_mission_log
from plumefinder.station.order_change import OrderChange, OutdatedError
from plumefinder.station.record import MissionRecord
from plumefinder.station.schema import CONTACT_TIMEOUT_S
from plumefinder.station.store import CONNECTION_TABLES, Delivery, Store

TELL_EVERY_S = 0.2
RESTART_AFTER_S = 30.0
NO_READINGS = Estimate.lacking("No readings yet.")


class CommandPost:
    """Build it on the running loop. It carries on with the store's open mission."""

    def __init__(
        self,
        config: Config,
        transport: Transport,
        store: Store,
        utc_now: Callable[[], float] = time.time,
        tiles_url: str | None = None,
        config_warnings: Sequence[str] = (),
    ) -> None:
        self._config, self._store, self._tiles_url = config, store, tiles_url
        self._config_warnings = config_warnings
        self.intake = Intake(transport, store, ThreadWorker("store"), self._take_readings, self._take_status, utc_now)
        self.audience, self._tak = Audience(), TakSender(config.tak, STATION)
        self._finder_worker, self._archive_worker = ThreadWorker("finder"), ThreadWorker("archive")
        self._ordering, self._has_readings = asyncio.Lock(), asyncio.Event()
        self._analysis: asyncio.Task[None] | None = None
        self._open(reading_counts(store).get(self.intake.mission.id, 0))

    @property
    def now_s(self) -> float:
        """UTC by the units' GPS, if the station's own clock is wrong."""
        return self.intake.clock.now_s

    @property
    def estimate(self) -> Estimate:
        return self._analyst.estimate if self._analyst else self._stored_estimate

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            for job in (self._restore_tracks, self.intake.run, self._tak.run, self._show_in_tak, self._keep_analysing):
                group.create_task(job())
            while True:
                self._tell()
                await asyncio.sleep(TELL_EVERY_S)

    def everything(self) -> Content:
        """The first message for a new browser. The others are brought up to date, so that all go on alike."""
        self._tell()
        return {"reset": True, **self._told, **self._whole(self.board, list(self._told_units.values()), self.now_s)}

    def build_orders(self, change: OrderChange) -> Orders:
        """Return the orders that `change` would put in force. Raise InputError if it cannot be sent."""
        if (change.mission, change.version) != (self.board.mission.id, self.intake.orders.number):
            raise OutdatedError("The orders have changed meanwhile. Cancel, look at the map, and begin again.")
        if (origin := self.board.origin) is None:
            raise InputError("The map has no place on Earth yet. Wait for a reading, or give [site] in the config.")
        return change.applied_to(self.intake.orders, origin)

    async def order(self, change: OrderChange) -> None:
        async with self._ordering:
            await self.intake.give(self.build_orders(change))
            self._apply_orders()

    async def dismiss_unit(self, mission: int, name: str) -> None:
        if mission != self.board.mission.id:
            raise OutdatedError("Another mission has started meanwhile. Look at its units, and try again.")
        self.intake.dismiss_unit(name)
        await self.intake.flush()

    async def start_mission(self, name: str) -> None:
        async with self._ordering:
            await self.intake.begin_mission(name)
            self._open(0)

    async def missions(self) -> list[Content]:
        store = self._store
        missions, counts, heard = await asyncio.to_thread(
            lambda: (store.missions(), reading_counts(store), store.list_missions_with_units())
        )
        return [
            mission_heading(one, one.id != self.board.mission.id)
            | {"readings": counts.get(one.id, 0), "has_log": one.id in counts or one.id in heard}
            for one in missions
        ]

    async def past_mission(self, number: int) -> Content:
        if number == self.board.mission.id:
            return self.everything()
        return await self._archive_worker.run(lambda: self._view_of_past(number))

    async def write_log(self, number: int, path: Path, timezone: str | None) -> None:
        await self.intake.flush()
        await self._archive_worker.run(lambda: write_mission_log(path, *self._load_mission(number), timezone))

    def _open(self, count: int) -> None:
        # Readings fix a mission's config: its stored estimate is in that site's frame, and under that wind.
        config = self._store.config(self.intake.mission.id) if count else self._config
        history = History(self._store, self.intake.mission, config, count, self.now_s)
        settings = [one.model_dump(exclude=CONNECTION_TABLES) for one in (config, self._config)]
        self._is_config_outdated = settings[0] != settings[1]
        with suppress(sqlite3.Error):  # A full disk shows as the store's problem.
            self._store.set_config(history.mission.id, config)
        self.board = Board(history, self.intake.record, self.now_s)
        self._stored_estimate = history.load_estimate() or NO_READINGS
        self._analyst: Analyst | None = None
        self._told: Content = {}
        self._told_units: dict[str, Content] = {}
        if self._analysis:
            self._analysis.cancel()
        self._has_readings.set() if count else self._has_readings.clear()

    def _apply_orders(self) -> None:
        """Pass on to the board and the Finder the orders that were given here or taken over from another station."""
        if self.board.mission is not self.intake.mission:
            before = self.board.told
            self.board.follow(self.intake.mission)
            if self._analyst:
                self._analyst.add(events_between(before, self.board.told))

    def _build_gas_events(self) -> list[GasExcluded]:
        return build_gas_events(self.board.record.alarms.values(), self.board.told)

    def _history(self) -> History:
        return History(self._store, self.board.mission, self.board.config, self.board.readings, self.now_s)

    async def _restore_tracks(self) -> None:
        board, history = self.board, self._history()
        if feed := board.feed:
            board.restore(
                *await self._archive_worker.run(lambda: (history.tracks(feed), history.find_exclusion_causes()))
            )

    async def _keep_analysing(self) -> None:
        while True:
            await self._has_readings.wait()
            if (feed := self.board.feed) is None:  # A new mission began just then.
                continue
            feed.rejoin()
            search = feed.search(self.board.mission.orders)
            self._analyst = Analyst(search, feed.zero_utc_s, self._history(), self.estimate, self._build_gas_events())
            self._analysis = asyncio.create_task(self._analyse(self._analyst))
            try:
                await asyncio.wait([self._analysis])
            finally:
                self._analysis.cancel()

    async def _analyse(self, analyst: Analyst) -> None:
        await analyst.run(self._finder_worker)
        await asyncio.sleep(RESTART_AFTER_S)

    def _take_readings(self, deliveries: list[Delivery]) -> None:
        now_s = self.now_s
        for unit, readings in deliveries:
            entries = self.board.take_readings(unit, readings, now_s)
            if self._analyst:  # Otherwise it will find them in the store.
                self._analyst.add(entries)
                self._analyst.reading_count = self.board.readings
        self._has_readings.set()

    def _take_status(self, unit: str, status: Status) -> None:
        self.board.take_status(unit, status, self.now_s)

    def _is_connected(self, unit: str) -> bool:
        if (record := self.intake.record.units.get(unit)) is None:
            return self.now_s - (self.board.units[unit].read_s or 0.0) < CONTACT_TIMEOUT_S
        return self.intake.is_connected(unit) and not record.status.is_leaving

    def _problems(self) -> list[str]:
        error_s = abs(self.intake.clock.error_s)
        problems = [
            self.intake.problem and f"No readings or alarms may be getting through. {self.intake.problem}.",
            *self.intake.refusals,
            *self._config_warnings,
            self._analyst and self._analyst.problem,
            self._is_config_outdated and "This mission keeps the config that it began with. The next uses the new one.",
            self._tak.problem and f"Nothing is reaching TAK: {self._tak.problem}.",
            error_s and "The station's clock disagrees with the units', or their messages are late. Times are theirs.",
        ]
        return [problem for problem in problems if isinstance(problem, str)]

    def _tell(self) -> None:
        board = self.board
        self._apply_orders()
        if self._analyst:
            self._analyst.gas_events = self._build_gas_events()
        dropped = {cause.replace("_", " "): count for cause, count in self.intake.drops.items()}
        parts = self._parts(board, self.estimate, is_past=False)
        has_broker = self.intake.transport.problem is None
        parts["station"] |= {"problems": self._problems(), "dropped": dropped, "has_broker": has_broker}
        units = {
            name: board.unit_view(name, self._is_connected(name), self.intake.behind.get(name, 0))
            for name in board.units
        }
        message: Content = {name: part for name, part in parts.items() if part != self._told.get(name)}
        message |= {"reset": not self._told, "now_s": self.now_s, "points": {}, "tracks": {}}
        message["units"] = [view for name, view in units.items() if view != self._told_units.get(name)]
        for name, row in board.units.items():
            points, are_all = row.track.take_news()
            if points:
                message["tracks" if are_all else "points"][name] = points
        self._told, self._told_units = parts, units
        self.audience.tell(message)

    def _parts(self, board: Board, estimate: Estimate, is_past: bool) -> Content:
        return {
            "mission": board.mission_view(is_past, self._tiles_url),
            "orders": board.orders_view(),
            "estimate": estimate.view,
            "alarms": board.build_alarms_view(),
            "station": {"problems": [], "readings": board.readings, "alarm_count": len(board.record.alarms)},
        }

    @staticmethod
    def _whole(board: Board, units: list[Content], now_s: float) -> Content:
        tracks = {name: row.track.points for name, row in board.units.items() if row.track.points}
        return {"now_s": now_s, "units": units, "tracks": tracks}

    def _load_mission(self, number: int) -> tuple[History, MissionRecord, Estimate]:
        """Blocks. Return what the store holds of a mission: the past view and the log are both made from this."""
        mission = next((one for one in self._store.missions() if one.id == number), None)
        if mission is None:
            raise InputError(f"There is no mission {number}. Choose one from the list.")
        count, record = reading_counts(self._store).get(number, 0), self._store.load_record(number)
        history = History(self._store, mission, self._store.config(number), count, self.now_s)
        estimate = history.load_estimate() or NO_READINGS
        if number != self.board.mission.id and (first := history.first()):
            feed = Feed(history.config, first)
            gas_events = build_gas_events(record.alarms.values(), feed.config)
            if estimate.state is None or estimate.reading_count < count or estimate.is_contradicted_by(gas_events):
                # It ended before its first estimate, or readings or an alarm arrived afterwards. The result is stored.
                finder = JournaledFinder(history, feed.search(mission.orders), feed.zero_utc_s, estimate)
                estimate = finder.finish_step(gas_events, count)
        return history, record, estimate

    def _view_of_past(self, number: int) -> Content:
        """Blocks."""
        history, record, estimate = self._load_mission(number)
        ended_s = max((unit.received_s for unit in record.units.values()), default=history.mission.began_utc_s)
        board = Board(history, record, ended_s)
        if feed := board.feed:
            board.restore(history.tracks(feed), history.find_exclusion_causes())
        ended_s = max([ended_s, *(row.read_s or 0.0 for row in board.units.values())])
        units = [board.unit_view(name, is_connected=False) for name in board.units]
        return self._parts(board, estimate, is_past=True) | self._whole(board, units, ended_s)

    async def _show_in_tak(self) -> None:
        while self._tak.is_on:
            for name, view in self._told_units.items():
                if (place := self.board.units[name].place) and view["is_connected"]:
                    is_fresh = self.now_s - (view["read_s"] or 0.0) < STALE_AFTER_S and not view["has_only_hits"]
                    is_below_floor = is_fresh and view["floor_ppm"] > max(view["level"], 0.0)
                    remarks = [f"Below {view['floor_ppm']:,.0f} ppm"] * is_below_floor + view["faults"]
                    event = unit_event(
                        name,
                        place.latitude,
                        place.longitude,
                        datetime.fromtimestamp(place.utc_s, UTC),
                        ppm=view["level"] if is_fresh and not is_below_floor else None,
                        alarm=view["alarm"],
                        is_flying=view["kind"] == "drone",
                        remarks=". ".join(remarks),
                    )
                    self._tak.send([event])
            if origin := self.board.origin:
                self._tak.send_leaks(self.estimate.state, origin, datetime.fromtimestamp(self.now_s, UTC))
            await asyncio.sleep(self._config.tak.period_s)
