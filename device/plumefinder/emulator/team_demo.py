"""A drone and two walkers in the yard, for the station's demonstration.

Each has a Finder of its own, and learns of the others and of the orders only through the broker. The world waits for
the Finders, so that a slow computer slows it down and changes nothing else.
"""

import asyncio
import time
from collections import deque
from dataclasses import replace

import numpy as np

from plumefinder.drivers.workers import ThreadWorker
from plumefinder.emulator.carrier import Carrier
from plumefinder.emulator.scenarios import SCENARIOS
from plumefinder.emulator.world import World
from plumefinder.emulator.yard import CONFIG
from plumefinder.finder import Finder
from plumefinder.links.team_gate import Gate
from plumefinder.links.team_outbox import Outbox
from plumefinder.links.team_transport import MemoryBroker, Packet
from plumefinder.links.team_wire import (
    Orders,
    Profile,
    Readings,
    Receipt,
    Sample,
    Status,
    readings_in_frame,
    subscriptions,
)
from plumefinder.mission.incident_alarms import ALERTS, AlarmTracker
from plumefinder.mission.log_format import Entry, Search
from plumefinder.mission.replay import consume
from plumefinder.mission.warming import warm_up
from plumefinder.model.config import Site
from plumefinder.model.frame import Origin
from plumefinder.model.gases import GASES
from plumefinder.model.hardware import Anemometer
from plumefinder.model.state import State
from plumefinder.model.team import Kind
from plumefinder.unit.team_orders import events_for
from plumefinder.unit.team_status import select_episodes

ORIGIN = Origin(40.7649, -111.8421)
SHORTEST_TICK_S = 0.1  # Faster, the station would take the messages for a flood.
STATUS_EVERY_S = 0.5
APART_M = 25.0


class DemoUnit:
    def __init__(self, name: str, kind: Kind, carrier: Carrier, search: Search, broker: MemoryBroker) -> None:
        self.name, self.carrier, self.link = name, carrier, broker.client()
        self._search, self.finder = search, Finder(search.config, search.seed)
        self._profile = Profile(kind=kind, gas=search.config.gas, sensor=CONFIG.sensor, carrier=search.config.carrier)
        self._gate, self._outbox = Gate(name), Outbox(name)
        self._heard: deque[Entry] = deque()
        self._counts: dict[str, int] = {}
        self._orders: Orders | None = None
        self._alarms = AlarmTracker()
        self._state: State | None = None
        self._sample: Sample | None = None
        self._statuses = 0

    async def listen(self, zero_utc_s: float) -> None:
        await self.link.run(subscriptions(self.name), lambda packet: self._receive(packet, zero_utc_s))

    def step(self, zero_utc_s: float) -> Sample:
        """Blocks."""
        while self._heard:
            consume(self.finder, self._heard.popleft())
        reading = self.carrier.step(self._state.heading_deg if self._state else None)
        self._state = self.finder.update(reading)
        self.carrier.heed(self._state)
        return Sample.of(reading, ORIGIN, zero_utc_s)

    def share(self, samples: list[Sample]) -> None:
        for sample in samples:
            self._outbox.add(self._profile, sample)
        for packet in self._outbox.due():
            self.link.send(packet)
        self._sample = samples[-1]

    def report(self) -> None:
        sample, state = self._sample, self._state
        if sample is None or state is None:
            return
        percent_lel = GASES[self._profile.gas].percent_lel(max(sample.ppm or 0.0, state.ppm or 0.0))
        self._alarms.add_alert(sample.utc_s, ALERTS[state.alarm])
        self._alarms.add_sample(sample.utc_s, sample.ppm, percent_lel, (sample.latitude, sample.longitude))
        self._statuses += 1
        status = Status(
            stream=self._outbox.stream,
            number=self._statuses,
            profile=self._profile,
            utc_s=sample.utc_s,
            place=sample,
            height_m=sample.height_m,
            alarm=state.alarm,
            alert=ALERTS[state.alarm].value.text,
            percent_lel=percent_lel,
            ppm=sample.ppm,
            search=state.status,
            alarm_episodes=select_episodes(self._alarms.spans, self._statuses, sample.utc_s),
            readings=self._outbox.sent,
            orders=self._orders.number if self._orders else 0,
        )
        self.link.send(Packet(status.topic(self.name), status.encoded(), is_retained=True))

    def _receive(self, packet: Packet, zero_utc_s: float) -> None:
        match self._gate.admit(packet, asyncio.get_running_loop().time()):
            case sender, Readings() as offered if fresh := offered.following(self._counts.get(sender, offered.first)):
                if sender not in self._counts:
                    self._heard.append(fresh.profile.joined(sender))
                self._counts[sender] = fresh.end
                self._heard.extend(readings_in_frame(sender, fresh.samples, ORIGIN, zero_utc_s))
            case sender, Receipt() as receipt:
                self._outbox.take_receipt(sender, receipt)
            case _, Orders() as orders if self._orders is None or orders.number > self._orders.number:
                self._heard.extend(events_for(orders, self._orders, self._search)[0])
                self._orders = orders


class TeamDemo:
    def __init__(self, seed: int, speed: float) -> None:
        rng = np.random.default_rng(seed)
        flown = SCENARIOS["drone"](rng).told(site=Site(latitude=ORIGIN.latitude, longitude=ORIGIN.longitude))
        self.world = flown.told(carrier=CONFIG.carrier, anemometer=Anemometer())
        self.broker, self._speed, self._zero_utc_s = MemoryBroker(), speed, time.time()
        crew: list[tuple[str, Kind, World]] = [
            ("drone", "drone", flown),
            ("walker-1", "walker", self._started_along(0)),
            ("walker-2", "walker", self._started_along(1)),
        ]
        self.units = [
            DemoUnit(name, kind, Carrier(world, rng, not n), Search(world.config, seed + n, ORIGIN), self.broker)
            for n, (name, kind, world) in enumerate(crew)
        ]
        self._time_s = 0.0

    def utc_now(self) -> float:
        return self._zero_utc_s + self._time_s

    async def run(self) -> None:
        worker, loop = ThreadWorker("demo"), asyncio.get_running_loop()
        steps = int(np.ceil(SHORTEST_TICK_S * self._speed / self.world.reading_period_s))
        tick_s = steps * self.world.reading_period_s / self._speed
        async with asyncio.TaskGroup() as group:
            for unit in self.units:
                group.create_task(unit.listen(self._zero_utc_s))
            group.create_task(self._keep_reporting())
            await worker.run(lambda: warm_up(self.world.config))
            while True:
                due_s = loop.time() + tick_s
                rounds = await worker.run(lambda: [self._step() for _ in range(steps)])
                self._time_s = self.units[0].carrier.time_s
                for unit, samples in zip(self.units, zip(*rounds, strict=True), strict=True):
                    unit.share(list(samples))
                    unit.report()
                await asyncio.sleep(max(due_s - loop.time(), SHORTEST_TICK_S / 10))

    def _step(self) -> list[Sample]:
        return [unit.step(self._zero_utc_s) for unit in self.units]

    async def _keep_reporting(self) -> None:
        """Also while new orders have the Finders fit everything again."""
        while True:
            await asyncio.sleep(STATUS_EVERY_S)
            for unit in self.units:
                unit.report()

    def _started_along(self, axis: int) -> World:
        """Along one fence from the drone's corner."""
        start_m = np.array(self.world.start_m)
        start_m[axis] += APART_M * np.sign(self.world.bounds.centre_m[axis] - start_m[axis])
        return replace(self.world, start_m=(float(start_m[0]), float(start_m[1])))
