"""The station's end of the team: it checks, stores and acknowledges what units send, and gives them their orders.

    intake = Intake(MqttTransport(config.team, STATION), Store(path), ThreadWorker("store"), on_readings, on_status)
    await intake.run()

For the emulator, the transport is `MemoryBroker().client()`, and `utc_now` is the emulated time.
"""

import asyncio
import math
import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from plumefinder.drivers.workers import Worker
from plumefinder.links.team_gate import Drop, Gate
from plumefinder.links.team_roster import LEFT_OVER_AFTER_S, Member, Roster
from plumefinder.links.team_transport import Packet, Transport
from plumefinder.links.team_wire import Message, Orders, Readings, Receipt, Status, subscriptions
from plumefinder.mission.incident_alarms import AlarmSpan
from plumefinder.mission.incident_station import Contact
from plumefinder.model.errors import InputError
from plumefinder.model.team import EVERYONE, STATION
from plumefinder.station.clock import TeamClock
from plumefinder.station.record import EpisodeKey, MissionRecord
from plumefinder.station.schema import CONTACT_TIMEOUT_S
from plumefinder.station.store import Delivery, Mission, Store

SAVE_EVERY_S = 0.1
RECEIPT_EVERY_S, ASK_EVERY_S = 2.0, 0.2
REPEAT_ORDERS_S = 5.0
MOST_WAITING = 20_000  # Readings. What is turned away is asked for again.


class Intake:
    """It carries on with the store's newest mission, unless that fell silent over an hour ago: its wind is stale.

    `record` is the open mission's, and is on disk within SAVE_EVERY_S. Readings and ended alarms that arrive late are
    stored with the mission in which they happened. The open mission holds a marked copy of such an alarm, to show it.

    The callbacks run on the loop.
    `on_readings` gets each reading of the open mission once, after it is on disk, each unit's in the order taken.
    Their times may still step back, or be far out, if a unit's clock does. Earlier ones are in `Store.deliveries`.
    `on_status` gets each unit's status as it arrives, unless it is late or replayed.
    """

    def __init__(
        self,
        transport: Transport,
        store: Store,
        worker: Worker,
        on_readings: Callable[[list[Delivery]], None] = lambda deliveries: None,
        on_status: Callable[[str, Status], None] = lambda unit, status: None,
        utc_now: Callable[[], float] = time.time,
    ) -> None:
        self.transport, self.store, self._worker, self._utc_now = transport, store, worker, utc_now
        self._on_readings, self._on_status = on_readings, on_status
        self._gate, self._roster = Gate(STATION), Roster()
        self.clock = TeamClock(utc_now)
        self.mission = self._mission_to_go_on_with()
        self.record = store.load_record(self.mission.id)
        self._missions, self._ended_episodes = store.missions(), store.load_ended_episodes()
        self.behind: dict[str, int] = {}  # How many of each unit's readings have yet to arrive.
        self._disk_problem: str | None = None
        self._deliveries: list[Delivery] = []
        self._waiting = 0
        self._unsaved: dict[int, MissionRecord] = defaultdict(MissionRecord)  # By mission.
        self._reporting_units: set[str] = set()  # Those whose status has arrived since the last save.
        self._receipt_s: dict[str, float] = {}
        self._ordered_s = -math.inf
        self._inherited: Orders | None = None
        self._turn = asyncio.Lock()
        for name, unit in self.record.units.items():
            self._roster.take(name, unit.status, -math.inf, None, is_live=False)

    @property
    def members(self) -> dict[str, Member]:
        """Each unit's newest status, and `heard_s` on the loop's clock: minus infinity if it is from the store."""
        return self._roster.members

    @property
    def drops(self) -> Counter[Drop]:
        """Messages turned away since the start, by cause."""
        return self._gate.drops

    @property
    def refusals(self) -> list[str]:
        return self._gate.refusals(asyncio.get_running_loop().time())

    @property
    def orders(self) -> Orders:
        """A unit obeys them once its `Status.orders` is their number."""
        return self.mission.orders

    @property
    def problem(self) -> str | None:
        """What keeps readings from being stored. The units keep them meanwhile."""
        return self._disk_problem or (self.transport.problem and f"Broker: {self.transport.problem}")

    def is_connected(self, unit: str) -> bool:
        """Return whether a status of `unit` arrived within CONTACT_TIMEOUT_S."""
        member = self.members.get(unit)
        return member is not None and asyncio.get_running_loop().time() - member.heard_s < CONTACT_TIMEOUT_S

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self.transport.run(subscriptions(STATION), self._receive))
                group.create_task(self._watch_contacts())
                while True:
                    await asyncio.sleep(SAVE_EVERY_S)
                    async with self._turn:
                        await self._take_over()
                        await self._save()
                    self._repeat_orders()
        finally:
            if self._unsaved:
                with suppress(sqlite3.Error):  # The page has shown these, so a restart must too.
                    self.store.add(self.mission.id, [], self._unsaved, self._utc_now())

    async def flush(self) -> None:
        """Store all that has arrived."""
        async with self._turn:
            await self._save()

    def dismiss_unit(self, name: str) -> None:
        """Record that the commander has accounted for a unit that is not heard. Its next status reverses this."""
        if name not in self.record.units or self.record.units[name].contact is Contact.CONNECTED:
            raise InputError(f"{name} is not a silent unit of this mission, so it cannot be dismissed.")
        self._set_contact(name, Contact.DISMISSED)

    async def give(self, orders: Orders) -> Orders:
        """Numbers, stores and sends them. They replace the last ones whole, so give every part that still holds."""
        async with self._turn:
            orders = self._numbered(orders, self.orders)
            await self._worker.run(lambda: self.store.set_orders(self.mission.id, orders))
            self._follow(replace(self.mission, orders=orders))
        return orders

    async def begin_mission(self, name: str) -> Mission:
        """Return the new mission. It keeps the zones, the active alarms and the units still in the field."""
        async with self._turn:
            await self._save()
            # Not on the worker: no status may arrive between selecting these and opening the mission.
            record = self.record.select_carried_over({Contact.CONNECTED, Contact.SILENT})
            self._follow(self._store_next_mission(name, self.mission, record))
            self.record, self._missions = record, self.store.missions()
            self._roster.members = {unit: member for unit, member in self.members.items() if unit in record.units}
        return self.mission

    def _mission_to_go_on_with(self) -> Mission:
        last, utc_s = next(iter(self.store.missions()), None), self._utc_now()
        if last is None:
            return self.store.begin_mission("Mission 1", utc_s)
        if last.active_utc_s is None or utc_s - last.active_utc_s <= LEFT_OVER_AFTER_S:
            return last
        # A unit that was connected when the station stopped was not lost.
        record = self.store.load_record(last.id).select_carried_over({Contact.SILENT})
        return self._store_next_mission(f"Mission {last.id + 1}", last, record)

    def _store_next_mission(self, name: str, last: Mission, record: MissionRecord) -> Mission:
        orders = self._numbered(Orders(keep_out=last.orders.keep_out), last.orders)
        return self.store.begin_mission(name, orders.utc_s, orders, record)

    def _find_mission(self, utc_s: float) -> int:
        """Return the id of the mission that was open at `utc_s`, which is by the station's clock."""
        if self._utc_now() < self.mission.began_utc_s:  # That clock has stepped back.
            return self.mission.id
        for later, earlier in pairwise(self._missions):
            # Units may be switched on before the station is, long after its last mission.
            if utc_s >= later.began_utc_s or utc_s - (earlier.active_utc_s or earlier.began_utc_s) > LEFT_OVER_AFTER_S:
                return later.id
        return self._missions[-1].id

    def _numbered(self, orders: Orders, after: Orders) -> Orders:
        utc_s = self._utc_now()
        # By the clock, so that a spare station with an empty store is obeyed too.
        return orders.model_copy(update={"number": max(after.number + 1, round(utc_s * 1000)), "utc_s": utc_s})

    async def _take_over(self) -> None:
        """The orders that another station left in force, so that this one shows what the units obey."""
        orders, self._inherited = self._inherited, None
        if orders is None or orders.number <= self.orders.number:
            return
        if self._utc_now() - orders.utc_s > LEFT_OVER_AFTER_S:
            if not orders.keep_out:
                return
            orders = self._numbered(Orders(keep_out=orders.keep_out), orders)  # Wind and area expire, zones do not.
        self._follow(replace(self.mission, orders=orders))
        with suppress(sqlite3.Error):  # The broker still has them, and the next save reports the disk.
            await self._worker.run(lambda: self.store.set_orders(self.mission.id, orders))

    def _follow(self, mission: Mission) -> None:
        self.mission, self._ordered_s = mission, -math.inf
        self._repeat_orders()

    def _repeat_orders(self) -> None:
        now_s = asyncio.get_running_loop().time()
        if self.transport.problem:
            self._ordered_s = -math.inf
        elif now_s - self._ordered_s >= REPEAT_ORDERS_S and self.orders.number:
            self._ordered_s = now_s
            self._send(self.orders.model_copy(update={"utc_s": self._utc_now()}), EVERYONE, is_retained=True)

    def _send(self, message: Message, receiver: str, is_retained: bool = False) -> None:
        self.transport.send(Packet(message.topic(STATION, receiver), message.encoded(), is_retained))

    def _receive(self, packet: Packet) -> None:
        now_s = asyncio.get_running_loop().time()
        if packet.is_retained and packet.topic == self.orders.topic(STATION):
            with suppress(ValueError):
                self._inherited = Orders.model_validate_json(packet.payload)
        match self._gate.admit(packet, now_s):
            case unit, Readings() as readings:
                if self._waiting >= MOST_WAITING:
                    self.drops[Drop.FLOODING] += 1
                    return
                self._deliveries.append(Delivery(unit, readings))
                self._waiting += len(readings.samples)
            case unit, Status() as status if not packet.is_retained:  # A retained one may be of any age.
                if drop := self._roster.take(unit, status, now_s, self._utc_now(), is_live=True):
                    self.drops[drop] += 1
                    return
                self._record_status(unit, status)
                self._on_status(unit, status)

    def _record_status(self, unit: str, status: Status) -> None:
        if status.utc_s is not None:
            self.clock.update(unit, status.utc_s, set(filter(self.is_connected, self.members)))
        changes = self.record.compute_changes(unit, status, self.clock.now_s)
        for key, span in list(changes.alarms.items()):
            if key in self._ended_episodes:
                del changes.alarms[key]
                continue
            if span.has_ended:
                self._ended_episodes.add(key)
            changes.alarms[key] = self._assign_alarm(key, span, self._utc_now() - changes.units[unit].received_s)
        self._reporting_units.add(unit)
        self._update_record(changes)

    def _assign_alarm(self, key: EpisodeKey, span: AlarmSpan, offset_s: float) -> AlarmSpan:
        """Store `span` with each earlier mission in which it was active, and return it as the open mission holds it.

        `offset_s` is the station's clock minus the unit's.
        """
        span, known = replace(span, is_from_earlier_mission=False), self.record.alarms.get(key)
        if known and not known.is_from_earlier_mission:
            return span
        first_id, peak_id = (self._find_mission(time_s + offset_s) for time_s in (span.start_s, span.peak_s))
        last_id = self._find_mission(span.end_s + offset_s) if span.has_ended else self.mission.id
        for later, earlier in pairwise(self._missions):
            if earlier.id == last_id:
                self._unsaved[earlier.id].alarms[key] = span
            # A mission that already holds the alarm does not take a later mission's peak.
            elif first_id <= earlier.id < last_id and (known is None or peak_id <= earlier.id):
                end_s = max(later.began_utc_s - offset_s, span.start_s)
                self._unsaved[earlier.id].alarms[key] = replace(span, end_s=end_s, has_ended=False)
        return replace(span, is_from_earlier_mission=last_id != self.mission.id)

    def _update_record(self, changes: MissionRecord) -> None:
        self.record.merge(changes)
        self._unsaved[self.mission.id].merge(changes)

    def _set_contact(self, name: str, contact: Contact) -> None:
        self._update_record(MissionRecord({name: replace(self.record.units[name], contact=contact)}))

    async def _watch_contacts(self) -> None:
        await asyncio.sleep(CONTACT_TIMEOUT_S)  # Units from the store have not had the time to be heard.
        while True:
            for name, unit in list(self.record.units.items()):
                if unit.contact is Contact.CONNECTED and not self.is_connected(name):
                    self._set_contact(name, Contact.SILENT)
            await asyncio.sleep(SAVE_EVERY_S)

    async def _save(self) -> None:
        deliveries, changes, utc_s = self._deliveries, self._unsaved, self._utc_now()
        if not deliveries and not changes:
            return
        units = {*self._reporting_units, *dict(deliveries)}
        self._deliveries, self._waiting, self._reporting_units = [], 0, set()
        self._unsaved = defaultdict(MissionRecord)
        # A status that arrives during the write may count readings that are already waiting for the next.
        heard = {unit: self.members[unit].status for unit in units if unit in self.members}
        streams = [(unit, status.stream) for unit, status in heard.items()]
        offered = [(unit, readings.stream) for unit, readings in deliveries]
        offsets_s = dict(self.clock.offsets_s)

        def find_mission(unit: str, unit_utc_s: float) -> int:
            # Only a unit's status relates its clock to the station's, and it sends no backlog before one.
            return self._find_mission(unit_utc_s + offsets_s[unit]) if unit in offsets_s else self.mission.id

        def write() -> tuple[list[int], list[Delivery], list[int]]:
            before = self.store.counts(offered)
            added = self.store.add(self.mission.id, deliveries, changes, utc_s, find_mission)
            return before, added, self.store.counts(streams)

        try:
            before, added, counts = await self._worker.run(write)
        except sqlite3.Error as error:
            self._disk_problem = f"Store: {error}"
            self._requeue(changes)
            return
        except asyncio.CancelledError:
            self._requeue(changes)
            raise
        self._disk_problem = None
        if replays := sum(readings.end <= count for (_, readings), count in zip(deliveries, before, strict=True)):
            self.drops[Drop.REPLAYED] += replays
        for (unit, status), count in zip(heard.items(), counts, strict=True):
            self._acknowledge(unit, status, count)
        if added:
            self._on_readings(added)

    def _requeue(self, changes: dict[int, MissionRecord]) -> None:
        newer, self._unsaved = self._unsaved, defaultdict(MissionRecord)
        for mission, record in (*changes.items(), *newer.items()):
            self._unsaved[mission].merge(record)

    def _acknowledge(self, unit: str, status: Status, count: int) -> None:
        now_s, behind = asyncio.get_running_loop().time(), max(status.readings - count, 0)
        self.behind[unit] = behind
        if now_s - self._receipt_s.get(unit, -math.inf) >= (
            ASK_EVERY_S if behind or status.is_leaving else RECEIPT_EVERY_S
        ):
            self._receipt_s[unit] = now_s
            self._send(Receipt(stream=status.stream, count=count, wants_more=behind > 0), unit)
