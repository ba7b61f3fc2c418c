"""A unit's part in a team: it shares its readings and status, and takes in its teammates' and the orders."""

import asyncio
import math
import traceback
from collections import Counter, deque
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from plumefinder.drivers.samples import Fix
from plumefinder.links.mqtt import MqttTransport
from plumefinder.links.team_gate import Drop, Gate
from plumefinder.links.team_outbox import KEPT_READINGS, Outbox
from plumefinder.links.team_roster import CLOCKS_AGREE_WITHIN_S, Member, Roster
from plumefinder.links.team_transport import Packet, Transport
from plumefinder.links.team_wire import (
    Message,
    Orders,
    Readings,
    Receipt,
    Sample,
    Status,
    metres_of,
    readings_in_frame,
    subscriptions,
)
from plumefinder.mission.log_format import Search
from plumefinder.model.errors import InputError
from plumefinder.model.reading import Reading
from plumefinder.model.team import EVERYONE, Team
from plumefinder.unit.searcher import Searcher
from plumefinder.unit.team_clock import UtcClock
from plumefinder.unit.team_orders import Obedience
from plumefinder.unit.team_status import Reporter, profile_of

if TYPE_CHECKING:
    from plumefinder.unit.instrument import Instrument

TICK_S = 0.1
STATUS_EVERY_S = 0.5
ASK_EVERY_S = 0.5
GOODBYE_WITHIN_S = 3.0
RESTART_AFTER_S = 5.0
OLDEST_READING_S = 4 * 3600.0


class Walker(NamedTuple):
    east_m: float
    north_m: float
    age_s: float


OUT_OF_TOUCH_S = 5.0
UNKNOWN_WALKER = Walker(0.0, 0.0, math.inf)


def transport_for(team: Team) -> Transport:
    if team.name is None:
        raise InputError("[team] has a broker but no name. Set name to this unit's login at the broker.")
    return MqttTransport(team, team.name)


class Teamwork:
    """Without a broker in the config or a transport, it does nothing. It never touches the alarms."""

    def __init__(self, unit: "Instrument") -> None:
        self._unit, self.name = unit, unit.config.team.name or "unit"
        self.transport: Transport | None = None
        self.clock, self.outbox, self.roster = UtcClock(), Outbox(self.name), Roster()
        self._gate, self._reporter = Gate(self.name), Reporter(unit, self.clock, self.outbox.stream)
        self._undated: deque[tuple[Search, Reading]] = deque(maxlen=KEPT_READINGS // 10)
        self._fix: Fix | None = None
        self._obedience = Obedience(unit, self.clock)
        self._search_number = self._search_from = 0
        self._reported_s = -math.inf
        self._asked_s: dict[str, float] = {}
        self._is_leaving, self._in_touch_s = False, -math.inf

    @property
    def drops(self) -> Counter[Drop]:
        return self._gate.drops

    @property
    def teammates(self) -> dict[str, Member]:
        utc_s = self.clock.utc_s(self._unit.clock())
        return {name: member for name, member in self.roster.members.items() if member.is_present(utc_s)}

    def walkers(self) -> list[Walker]:
        """Every teammate on foot, in this unit's frame, until it says goodbye.

        The age is infinite, and the place means nothing, if the walker has had no fix, if its clock is ahead, or if
        this unit has had no fix with a date (`Fix.utc`). While the broker is not heard, and no walker is known,
        one such walker stands for whoever may be there.
        """
        now_s, origin = self._unit.clock(), self._unit.track.origin
        is_cut_off = bool(self.transport or self._unit.config.team.broker) and now_s - self._in_touch_s > OUT_OF_TOUCH_S
        walkers = [
            Walker(
                *metres_of(origin, ((member.place.latitude, member.place.longitude),))[0],
                member.place_age_s(now_s, self.clock.utc_s(now_s)),
            )
            if origin and member.place
            else UNKNOWN_WALKER
            for member in self.teammates.values()
            if member.status.profile.kind == "walker"
        ]
        return walkers or [UNKNOWN_WALKER] * is_cut_off

    async def run(self) -> None:
        faults = self._unit.standing_faults
        try:
            if self.transport is None and self._unit.config.team.broker:
                self.transport = transport_for(self._unit.config.team)
        except InputError as error:
            faults["Team"] = str(error)
        while self.transport:
            self._unit.searches.on_reading = self._share
            try:
                async with asyncio.TaskGroup() as group:
                    group.create_task(self.transport.run(subscriptions(self.name), self._receive))
                    while True:
                        self._tick()
                        await asyncio.sleep(TICK_S)
                        faults.pop("Team", None)
            except Exception:  # The alarms must outlive the network.
                faults["Team"] = "crashed, restarting"
                self._unit.note({"team_crash": traceback.format_exc()})
            await asyncio.sleep(RESTART_AFTER_S)

    async def say_goodbye(self) -> None:
        """Call it while `run` still runs. It gives the station a moment to fetch what it lacks."""
        if self.transport is None or self.transport.problem:
            return
        self._is_leaving = True
        self._tick()
        self._report()
        count = self.outbox.count
        with suppress(TimeoutError):
            async with asyncio.timeout(GOODBYE_WITHIN_S):
                await self.transport.flush()
                while 0 < self.outbox.stored < count:
                    await asyncio.sleep(TICK_S)

    def _share(self, search: Search, reading: Reading) -> None:
        self._undated.append((search, reading))
        self._reporter.height_m = reading.height_m

    def _tick(self) -> None:
        assert self.transport
        unit, now_s = self._unit, self._unit.clock()
        if (fix := unit.track.fix) is not self._fix and fix and fix.utc:
            self._fix = fix
            self.clock.take(unit.track.points[-1].time_s, max(fix.utc.timestamp(), now_s))
        if self._search_number != unit.searches.number:
            self._search_number, self._search_from = unit.searches.number, self.outbox.count
            self._obedience.obeyed = None
        while self._undated and self.clock.at_zero_s is not None:
            search, reading = self._undated.popleft()
            sample = Sample.of(reading, search.origin, self.clock.at_zero_s)
            self.outbox.add(profile_of(search.config, reading.sensor), sample)
        for packet in self.outbox.due():
            self.transport.send(packet)
        self._reporter.track_alarm()
        if self._reporter.has_news() or now_s - self._reported_s >= STATUS_EVERY_S - TICK_S / 2:
            self._report()
        if (searcher := unit.searches.current) and (drop := self._obedience.obey(searcher)):
            self.drops[drop] += 1

    def _report(self) -> None:
        self._reported_s = self._unit.clock()
        progress = {
            "readings": self.outbox.sent,
            "search_from": self._search_from,
            "orders": obeyed.number if (obeyed := self._obedience.obeyed) else 0,
            "has_rejected_area": self._obedience.has_rejected_area,
            "is_leaving": self._is_leaving,
        }
        self._send(self._reporter.status().model_copy(update=progress), EVERYONE, is_retained=True)

    def _send(self, message: Message, receiver: str, is_retained: bool = False) -> None:
        assert self.transport
        self.transport.send(Packet(message.topic(self.name, receiver), message.encoded(), is_retained))

    def _receive(self, packet: Packet) -> None:
        now_s, drop = self._unit.clock(), None
        # The broker sends what it has retained first, so by any live message, even this unit's own, that has come.
        self._in_touch_s = self._in_touch_s if packet.is_retained else now_s
        match self._gate.admit(packet, now_s):
            case sender, Status() as status:
                drop = self.roster.take(sender, status, now_s, self.clock.utc_s(now_s), not packet.is_retained)
                if not drop and not packet.is_retained:
                    self._ask(sender, status, now_s)
            case sender, Readings() as readings:
                drop = self._hear(sender, readings, now_s)
            case sender, Receipt() as receipt:
                self.outbox.take_receipt(sender, receipt)
            case _, Orders() as orders:
                drop = self._obedience.take(orders, packet.is_retained)
        if drop and not packet.is_retained:  # The broker repeats those at every connection.
            self.drops[drop] += 1

    def _listener(self, sender: str) -> Searcher | None:
        """The search, if it can take more of this teammate's readings now."""
        searcher = self._unit.searches.current
        is_ready = searcher and self.clock.at_zero_s is not None and searcher.inbox.has_room(sender)
        return searcher if is_ready else None

    def _ask(self, sender: str, status: Status, now_s: float) -> None:
        searcher = self._listener(sender)
        if searcher and status.profile.gas == searcher.search.config.gas:
            count = max(searcher.inbox.count(sender, status.stream), status.search_from)
            if count < status.readings and now_s - self._asked_s.get(sender, -math.inf) >= ASK_EVERY_S - TICK_S:
                self._asked_s[sender] = now_s
                self._send(Receipt(stream=status.stream, count=count, wants_more=True), sender)

    def _hear(self, sender: str, offered: Readings, now_s: float) -> Drop | None:
        member, searcher = self.roster.members.get(sender), self._listener(sender)
        if member is None or searcher is None or self.clock.at_zero_s is None:
            return None  # They will be asked for.
        search, count = searcher.search, searcher.inbox.count(sender, offered.stream)
        if offered.stream != member.status.stream or offered.end <= count:
            return Drop.REPLAYED
        fresh = offered.following(max(count, member.status.search_from))
        if fresh is None or member.status.profile.gas != search.config.gas:
            return None
        searcher.inbox.marks[sender] = fresh.stream, fresh.end
        # An estimator takes either hits or ppm.
        is_alike = all((sample.ppm is None) == search.config.antenna.is_fitted for sample in fresh.samples)
        if fresh.profile.gas != search.config.gas or not is_alike:
            return None
        readings = readings_in_frame(sender, fresh.samples, search.origin, self.clock.at_zero_s)
        timely = [one for one in readings if -OLDEST_READING_S < one.time_s - now_s < CLOCKS_AGREE_WITHIN_S]
        return Drop.UNUSABLE if searcher.hear(fresh.profile.joined(sender), timely) < len(fresh.samples) else None
