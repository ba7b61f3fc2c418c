"""Samples in; alerts, readings and a needle out. It holds the unit's state, and never waits."""

import math
from collections.abc import Callable

from plumefinder.alarms import Alert, GasAlarms
from plumefinder.drivers.fitted import Device, Part
from plumefinder.drivers.samples import (
    AntennaBlock,
    Attitude,
    Condition,
    Course,
    Field,
    Fix,
    GasSample,
    Sample,
    Voltage,
    WindSample,
)
from plumefinder.drivers.workers import Worker
from plumefinder.guidance.escape import choose_wind_hint
from plumefinder.mission.log_format import Content, Search
from plumefinder.model.config import Area, Config, Wind
from plumefinder.model.events import Blocked, Event, SetArea, SetKeepOut, SetWind
from plumefinder.model.state import State
from plumefinder.unit import diagnosis
from plumefinder.unit.annunciator import Annunciator
from plumefinder.unit.antenna import AntennaChannel
from plumefinder.unit.bump import BumpTest, Phase
from plumefinder.unit.exposure import Exposure
from plumefinder.unit.gas import GasChannel
from plumefinder.unit.health import Health
from plumefinder.unit.hit_placer import HitPlacer
from plumefinder.unit.map_track import MapTrack
from plumefinder.unit.pointing import Pointing
from plumefinder.unit.sample_placer import SamplePlacer, Unplaced
from plumefinder.unit.searcher import Advice
from plumefinder.unit.searches import Searches
from plumefinder.unit.storage import Storage
from plumefinder.unit.team import Teamwork
from plumefinder.unit.track import Track
from plumefinder.unit.trainer import Step
from plumefinder.unit.unfinished import checkpoint_of

LEADS_OUT = (Alert.OVER_RANGE, Alert.HIGH, Alert.LOW, Alert.GAS_WARNING)
ESCAPE_WIND_MEAN_S = 20.0


class Instrument:
    def __init__(
        self,
        config: Config,
        seed: int,
        devices: list[Device],
        storage: Storage,
        annunciator: Annunciator,
        new_worker: Callable[[str], Worker],
        clock: Callable[[], float],
    ) -> None:
        self.config, self.storage, self.clock, self.annunciator = config, storage, clock, annunciator
        self.gas, self.track, self.health = GasChannel(config), Track(config), Health(devices, config.battery)
        self.pointing = Pointing(config, storage.memory.compass)
        # Without a sensor no latch could be released, so it stays in the memory until one is fitted again.
        self.alarms = GasAlarms(config.alarms, {Alert[name] for name in storage.memory.latched if self.gas.is_fitted})
        self.antenna: AntennaChannel | None = None
        if config.antenna.is_fitted:
            self.antenna = AntennaChannel(config.antenna, storage, new_worker("training"), clock)
        self.hit_placer = HitPlacer(self.track, self.pointing)
        self._sample_placer = SamplePlacer(config, self.track, self.pointing)
        self.exposure, self.map_track = Exposure(config, self.gas), MapTrack(config.carrier.speed_mps)
        self.bump = BumpTest(self.gas.settling_s)
        self.searches = Searches(config, seed, storage, new_worker, clock, self._on_search)
        self.standing_faults: dict[str, str] = {}  # Those that only a restart can end.
        self.faults: dict[str, str] = {}
        self.alert = Alert.WARMING
        self.told_wind: Wind = config.wind
        self.keep_out = config.keep_out  # The config's zones, and the commander's.
        self.team = Teamwork(self)
        self.heading_deg: float | None = None
        self._overtaken: Advice | None = None  # What was advised before the area was last told.
        self._logged_alert: object = None
        self._checkpoint_s = -math.inf
        if storage.memory.is_bumping and self.gas.is_fitted:
            self.start_bump_test(Phase.CLEARING)

    def take(self, part: Part, sample: Sample) -> None:
        now_s = self.clock()
        self.health.heard(part, now_s)
        match sample:
            case GasSample():
                self._take_gas(sample, now_s)
            case Fix():
                self._take_fix(sample, now_s)
            case Course():
                self.pointing.take_course(sample, now_s)
            case Attitude():
                self.pointing.take_attitude(sample, now_s)
            case Field():
                self.pointing.take_field(sample, now_s)
            case WindSample():
                self.pointing.take_wind(sample, now_s)
            case Voltage():
                self.health.take_voltage(sample)
            case AntennaBlock():
                self._take_antenna(sample)

    def tell(self, event: Event) -> None:
        if isinstance(event, SetWind):
            self.told_wind = event
        if isinstance(event, SetKeepOut):
            self.keep_out = event.zones
        if isinstance(event, Blocked) and event.heading_deg is not None and self.track.points:
            self.exposure.add_blockage(self.track.points[-1], event.heading_deg)
        if isinstance(event, SetArea):
            self._overtaken = self.advice
        if self.searches.current:
            self.searches.current.add(event)

    def note(self, content: Content) -> None:
        self.storage.logs.add("note", self.clock(), content)

    def start_bump_test(self, phase: Phase = Phase.TESTING) -> None:
        gas = self.gas
        before_ppm = gas.gas.ambient_ppm if gas.raw_ppm is None else gas.raw_ppm
        self.bump.start(self.clock(), before_ppm + max(6 * gas.noise_ppm, 0.1 * gas.ppm_per_percent_lel, 1.0), phase)
        self.storage.remember(is_bumping=True)

    @property
    def has_gas_value(self) -> bool:
        return Part.GAS not in self.faults and self.gas.percent_lel is not None

    @property
    def reads_clean_air(self) -> bool:
        return self.has_gas_value and self.gas.sample.condition is Condition.GOOD and self.alarms.is_clear

    @property
    def is_training(self) -> bool:
        return self.antenna is not None and self.antenna.trainer.step is not Step.IDLE

    @property
    def refusal(self) -> str | None:
        return self.searches.current.refusal if self.searches.current else None

    @property
    def advice(self) -> Advice | None:
        return self.searches.current.advice if self.searches.current else None

    @property
    def state(self) -> State | None:
        return self.advice.state if self.advice else None

    @property
    def offered_area(self) -> Area | None:
        is_current = self.advice is not self._overtaken and not self.why_no_search
        return self.state.larger_area if self.state and is_current else None

    @property
    def why_no_search(self) -> str | None:
        """What keeps the search needle off the screen."""
        return diagnosis.why_no_search(self, self.clock())

    def refresh(self) -> None:
        """Decide the faults, the alert and the needle. Called on every gas sample, and on a timer."""
        now_s = self.clock()
        silent = self.health.silent(now_s)
        self.faults = diagnosis.faults_of(self, silent, now_s)
        self.alert = diagnosis.most_urgent(self, silent)
        is_gas = self.alert.value.is_gas
        is_unwatched = self.alert is Alert.CONFIDENCE and not self.gas.has_alarms  # No alarm stands behind the chirp.
        causes = frozenset([*self.faults, *(["Battery"] if self.health.is_battery_low else [])])
        self.annunciator.announce(None if is_unwatched else self.alert, causes)
        if self.gas.is_fitted:
            self.storage.remember(
                latched=tuple(sorted(alert.name for alert in self.alarms.latched)),
                is_bumping=self.bump.phase is not Phase.IDLE,
            )
        if self.antenna and (is_gas or Part.ANTENNA in silent):
            self.antenna.trainer.abandon("gas alarm" if is_gas else "no antenna data")
        if (self.alert, self.faults) != self._logged_alert:
            self._logged_alert = self.alert, self.faults
            self.storage.logs.add("alert", now_s, {"alert": self.alert.name, "faults": self.faults})
        self.heading_deg = self._needle_deg(now_s)

    def _take_gas(self, sample: GasSample, now_s: float) -> None:
        gas = self.gas
        gas.take(sample, now_s)
        level = math.inf if gas.is_over_range else gas.percent_lel
        # A doubtful value may raise an alarm, but never clears one.
        is_gas = level is not None and level >= self.config.alarms.low_percent_lel
        if is_gas and self.alarms.is_clear:
            self.exposure.escape.reset()  # New gas under an old latch needs a new way out.
        self.exposure.add_gas_sample()
        if level is not None and (is_gas or sample.condition is Condition.GOOD):
            self.alarms.update(now_s, level)
        self.refresh()

        was_bumping = self.bump.phase is not Phase.IDLE
        if (passed := self.bump.update(now_s, gas.raw_ppm, Alert.LOW in self.alarms.active)) is not None:
            utc = self.track.fix and self.track.fix.utc
            verdict = ("passed" if passed else "FAILED") + (f" {utc:%Y-%m-%d}" if utc else "")
            self.storage.remember(bump_test=verdict)
            self.note({"bump_test": verdict})
        content = {"condition": sample.condition, "ppm": gas.raw_ppm, "percent_lel": gas.percent_lel}
        self.storage.logs.add("sample", gas.time_s, content | ({"bump_test": True} if was_bumping else {}))
        if was_bumping:
            return
        if sample.condition is Condition.GOOD and gas.raw_ppm is not None:
            self._sample_placer.waiting.append(Unplaced(gas.time_s, gas.raw_ppm, sample))
            self._place_samples()
        is_searched = sample.condition is Condition.GOOD and self.track.now(now_s) and not self.antenna
        if not is_searched and self.searches.current and (event := self.exposure.build_gas_excluded_event()):
            self.tell(event)

    def _take_antenna(self, block: AntennaBlock) -> None:
        assert self.antenna
        for point, reading in self.hit_placer.place(self.antenna.take(block)):
            if not self.gas.is_fitted:
                self.map_track.add(point, 0.0)
            if self.searches.current and "Config" not in self.faults and self.bump.phase is Phase.IDLE:
                self.searches.current.add(reading)

    def _take_fix(self, fix: Fix, now_s: float) -> None:
        self.track.add(fix, now_s)
        if self.track.fix is fix:
            self.pointing.take_fix(fix)
            self.exposure.track.add_position(*self.track.points[-1][:4])
            self._place_samples()
            if now_s - self._checkpoint_s >= 1.0:
                self._checkpoint_s = now_s
                self.storage.logs.add("checkpoint", now_s, checkpoint_of(fix))

    def _place_samples(self) -> None:
        for point, taken, reading in self._sample_placer.place():
            self.map_track.add(point, taken.ppm)
            if self.searches.current and "Config" not in self.faults and not self.antenna:
                self.searches.current.add(reading)

    def _on_search(self, search: Search) -> None:
        if search.origin != self.track.origin:
            self.map_track.points.clear()
        self.exposure.start_search(has_new_origin=search.origin != self.track.origin)
        self.track.start_from(search.origin)
        if (bump_test := self.storage.memory.bump_test).startswith(("passed", "FAILED")):
            self.note({"last_bump_test": bump_test})  # For the incident report: the test itself is in an earlier log.
        if search.config.gas != self.gas.name:
            self.gas.choose(search.config.gas)
        history = self.searches.current.history if self.searches.current else []
        self.hit_placer.start_from(history)
        self.told_wind = next((e for e in reversed(history) if isinstance(e, SetWind)), search.config.wind)
        self.keep_out = next((e.zones for e in reversed(history) if isinstance(e, SetKeepOut)), self.config.keep_out)

    def _needle_deg(self, now_s: float) -> float | None:
        if self.alert not in LEADS_OUT or self.gas.is_toxic:
            self.exposure.escape.reset()
            return None if self.why_no_search or not self.advice else self.advice.state.heading_deg
        wind = choose_wind_hint(self.pointing.wind_at(now_s, ESCAPE_WIND_MEAN_S), self.told_wind)
        return self.exposure.plan_escape_deg(self.keep_out, wind, self.state)
