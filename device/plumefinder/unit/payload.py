"""The unit on a drone or rover: it joins the instrument to the helm, and the helm to the autopilot's port."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from operator import is_not

from plumefinder.alarms import Alert
from plumefinder.drivers.fitted import SILENT_S, Device, OpenPort, Part
from plumefinder.drivers.lines import listen
from plumefinder.drivers.samples import Condition, Sample, WindSample
from plumefinder.drivers.wires import Stream
from plumefinder.links.vehicle import Craft
from plumefinder.links.wind_lead import WindLead
from plumefinder.model.config import Config, KeepOut
from plumefinder.model.events import SetArea, SetKeepOut
from plumefinder.model.frame import unit_vector
from plumefinder.unit.helm import TICK_S, Helm
from plumefinder.unit.instrument import Instrument
from plumefinder.unit.payload_defaults import describe_unused_keys
from plumefinder.unit.pilot_words import lines_of, values_of
from plumefinder.unit.steering import PEOPLE_M, Wish, outline_m

VALUES_EVERY_S = 0.5
TOPIC_RESTS_S = 1.0  # A telemetry radio is slow, and a ground station reads some texts aloud.
BACKS_ON_FOR_S = 5.0  # After the reading has cleared, under an alarm that latches.
CIRCLE_SIDES = 12
WIND_SETTLES_S = 8.0  # The estimate starts from nothing at take-off, which would pass for calm air.


class AutopilotLink:
    """The helm on its port. A payload's and the doctor's."""

    def __init__(self, config: Config, open_port: OpenPort) -> None:
        settings, self._open_port = config.autopilot, open_port
        self.helm, self._settings = Helm(config), settings
        self._takes_wind = settings.use_wind and config.anemometer.kind == "none"
        self._lead = WindLead(settings.wind_lag_s)
        self._stream: Stream | None = None
        self._grounded_s = math.inf
        self.wind: WindSample | None = None  # The autopilot's last estimate, used or not.
        remedy = (
            f"Check its cable and power, and that it speaks MAVLink on {settings.port}"
            f"{f' at {settings.baud} baud' * str(settings.port).startswith('/')} (table [autopilot])."
        )
        self.device = Device(Part.AUTOPILOT, lambda: listen(self._connect, self, SILENT_S), SILENT_S, remedy)

    def feed(self, data: bytes) -> list[Sample]:
        now_s = asyncio.get_running_loop().time()
        samples: list[Sample] = []
        if not self.helm.vehicle.is_under_way(now_s):
            self._grounded_s = now_s
        for sample in self.helm.feed(data, now_s):
            if isinstance(sample, WindSample):
                self.wind = sample
                if self._takes_wind and now_s - self._grounded_s >= WIND_SETTLES_S:
                    samples.append(self._lead.undo(sample, now_s))
            else:
                samples.append(sample)
        return samples

    async def flush(self) -> None:
        """What cannot be sent now is dropped: a late setpoint is worse than none."""
        if (data := self.helm.uplink.codec.take_bytes()) and self._stream:
            with suppress(OSError):  # The reader finds out too, and reports it.
                async with asyncio.timeout(TICK_S):
                    await self._stream.write(data)

    @asynccontextmanager
    async def _connect(self) -> AsyncIterator[Stream]:
        async with self._open_port(str(self._settings.port), self._settings.baud) as stream:
            self._stream = stream
            try:
                yield stream
            finally:
                self._stream = None


class Payload:
    def __init__(self, link: AutopilotLink, unit: Instrument) -> None:
        self._link, self.helm, self._unit = link, link.helm, unit
        self._said: dict[str, tuple[float, object]] = {}
        self._values_s = self._gas_s = -math.inf
        self._was_switch_on: bool | None = None
        self._framed: object = None
        self._planned_round: tuple[object, ...] = (None,)

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        try:
            while True:
                self._tick(loop.time())
                await self._link.flush()
                await asyncio.sleep(TICK_S)
        finally:
            if self.helm.is_steering:  # Sooner than the lapse would.
                self.helm.uplink.velocity(loop.time(), 0j, 0.0)
                await self._link.flush()

    def _tick(self, now_s: float) -> None:
        unit, helm = self._unit, self.helm
        if unit.searches.unfinished and unit.track.fix:  # Nobody can be asked, and it was long ago or far away.
            unit.searches.begin_anew(unit.track.fix)
        if unused := describe_unused_keys(unit.config, helm.vehicle.craft is Craft.ROVER):
            unit.standing_faults["Rover config"] = unused
        if not unit.reads_clean_air:
            self._gas_s = now_s
        is_latched_only = unit.alert.value.latches and now_s - self._gas_s > BACKS_ON_FOR_S
        is_switch_on = helm.vehicle.switch(unit.config.autopilot.switch_channel, now_s)
        if is_latched_only and is_switch_on and self._was_switch_on is False:
            unit.alarms.release()
            unit.note({"operator": "Alarm acknowledged by the RC switch"})
            unit.refresh()
            is_latched_only = False
        self._was_switch_on = is_switch_on

        helm.tick(self._wish(is_latched_only), now_s)
        self._tell_the_planner()
        self._tell_the_pilot(now_s, is_latched_only)

    def _wish(self, is_latched_only: bool) -> Wish:
        unit, state = self._unit, self._unit.state
        backs_out, hold = unit.alert.value.is_gas, unit.why_no_search
        if backs_out:  # It needs no estimator, but it does need a sensor that can say when it is out.
            faults = (f"{name}: {unit.faults[name]}" for name in ("Config", Part.GAS, Part.GNSS) if name in unit.faults)
            is_blind = unit.gas.sample.condition is Condition.WARMING and unit.alert is not Alert.GAS_WARNING
            hold = next(faults, "sensor warming up" if is_blind else "alarm not reset" if is_latched_only else None)
            is_under = (unit.gas.percent_lel or 0.0) < unit.config.alarms.low_percent_lel
            if unit.gas.sample.condition is Condition.DEGRADED and is_under:  # Such a value never clears the alarm.
                hold = hold or "unsure reading"
            hold = hold or ("no way out is known" if unit.heading_deg is None else None)
        return Wish(
            origin=unit.track.origin,
            hold=hold,
            heading_deg=unit.heading_deg,
            speed_mps=unit.config.carrier.speed_mps if backs_out or state is None else state.speed_mps,
            height_m=state.height_m if state and not backs_out else None,
            backs_out=backs_out,
            keep_out_m=[zone.corners_m for zone in dict.fromkeys((*unit.config.keep_out, *unit.keep_out))],
            stand_off_m=state.flammable_zones_m if state else (),
            walkers=unit.team.walkers(),
        )

    def _tell_the_planner(self) -> None:
        """So that it does not keep asking for places that steering refuses. Teammates are not told."""
        unit, cleared, settings = self._unit, self.helm.steering.cleared, self._unit.config.autopilot
        if (searcher := unit.searches.current) is None or not settings.steer or settings.fence is None:
            return
        origin = searcher.search.origin
        if searcher is not self._framed:
            self._framed = searcher
            if unit.config.area is None and not any(isinstance(entry, SetArea) for entry in searcher.history):
                east_m, north_m = (
                    (min(axis), max(axis)) for axis in zip(*outline_m(settings.fence, origin), strict=True)
                )
                with suppress(ValueError):  # Too thin or too wide to be an area.
                    searcher.add(SetArea(east_m=east_m, north_m=north_m))
        basis = searcher, cleared, unit.keep_out  # Zones told anew replace the circle, even if they are the same.
        if cleared and self.helm.is_steering and any(map(is_not, basis, self._planned_round)):
            self._planned_round = basis
            ((home_east_m, home_north_m),) = outline_m((cleared,), origin)
            radius_m = PEOPLE_M + self.helm.steering.margin_m(self.helm.vehicle)
            ways = (unit_vector(360 * side / CIRCLE_SIDES) for side in range(CIRCLE_SIDES))
            circle = KeepOut(
                corners_m=tuple((home_east_m + radius_m * e, home_north_m + radius_m * n) for e, n in ways)
            )
            searcher.add(SetKeepOut(zones=tuple(dict.fromkeys((*unit.keep_out, circle)))))

    def _tell_the_pilot(self, now_s: float, is_latched_only: bool) -> None:
        uplink = self.helm.uplink
        if self.helm.vehicle.firmware is None:
            return
        if now_s - self._values_s >= VALUES_EVERY_S:
            self._values_s = now_s
            for name, value in values_of(self._unit, self.helm).items():
                uplink.value(now_s, name, value)
        lines = lines_of(self._unit, self.helm, is_latched_only)
        self._said = {topic: said for topic, said in self._said.items() if now_s - said[0] < 60.0}
        for topic, line in lines.items():
            said_s, gist = self._said.get(topic, (-math.inf, None))
            if now_s - said_s >= (line.repeat_s if gist == line.gist else TOPIC_RESTS_S):
                if topic == "steering" and gist != line.gist:
                    self._unit.note({"steering": line.text})
                self._said[topic] = now_s, line.gist
                uplink.text(line.severity, line.text)
                return
