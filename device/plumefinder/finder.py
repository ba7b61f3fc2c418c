"""The pure core: readings and events in, states out. It does no I/O and reads no clock."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from plumefinder.alarm_monitor import AlarmMonitor
from plumefinder.estimators.channels import ABSURD_READING, Channels
from plumefinder.estimators.conditioning import ConditionedReading
from plumefinder.estimators.particles import systematic_resample
from plumefinder.estimators.protocol import Belief, Estimator, Observation, Progress, find_estimator, quietly
from plumefinder.estimators.timing_error import compute_velocity_in_gas_mps
from plumefinder.guidance.escape import choose_wind_hint
from plumefinder.guidance.ground import Ground
from plumefinder.guidance.guide import Guide
from plumefinder.model.arrays import Floats
from plumefinder.model.config import Area, Config, Wind
from plumefinder.model.default_area import area_around, area_of_survey
from plumefinder.model.errors import InputError
from plumefinder.model.events import Blocked, Event, GasExcluded, Joined, SetArea, SetGas, SetKeepOut, SetWind, Zero
from plumefinder.model.fixed_sensors import FixedSensors, with_fixed_sensors_named
from plumefinder.model.gases import GASES
from plumefinder.model.reading import Reading
from plumefinder.model.state import Alarm, State, Status
from plumefinder.verdict import Assessment, DataQuality, Verdict

_thread_pools = cache(ThreadpoolController)


def _one_thread() -> AbstractContextManager[object]:
    """Idle BLAS threads spin, and these matrices are too small to share."""
    return _thread_pools().limit(limits=1, user_api="blas")


@dataclass(slots=True)
class _Search:
    estimator: Estimator
    ground: Ground
    verdict: Verdict = field(default_factory=Verdict)


class Finder:
    def __init__(self, config: Config | None = None, seed: int = 0) -> None:
        self.config = config or Config()
        self._make_estimator = find_estimator(self.config.estimator)
        self._estimator_rng, self._planner_rng = np.random.default_rng(seed).spawn(2)
        self._fixed_sensors = FixedSensors(self.config)
        self._channels = Channels(self.config)
        self._guides: dict[str | None, Guide] = {}
        self.alarms = AlarmMonitor(self.config)
        self._last: ConditionedReading | None = None
        self._input_warnings: dict[str, None] = {}  # An ordered set.
        self._timing_shift_m = 0j
        self._search: _Search | None = None  # The default area waits for the first reading.

    @property
    def teammates(self) -> dict[str, Joined]:
        return self._channels.teammates

    @property
    def area(self) -> Area | None:
        return self._search.ground.area if self._search else self.config.area

    @property
    def estimator(self) -> Estimator | None:
        """For whatever more a particular one has to show."""
        return self._search.estimator if self._search else None

    @property
    def belief(self) -> Belief | None:
        """The weighted source samples behind the last state, for drawing."""
        return self._search.estimator.belief() if self._search else None

    def samples_m(self, count: int) -> Floats | None:
        """So many equally likely positions of the source, as [sample, (east, north, height)]."""
        belief = self.belief
        return belief.positions_m[systematic_resample(belief.weights, count, 0.5)] if belief else None

    def begin_at(self, start: Reading) -> _Search:
        """Settle the default area around a live search's start, unless the area is settled."""
        return self._search or self._begin(self.config.area or area_around(start.east_m, start.north_m))

    def update(self, reading: Reading) -> State:
        """Take in one reading, and return the state for its unit."""
        with _one_thread():
            conditioned = self._add_live_reading(reading)
            alarm = self.alarms.report_unit_alarm(reading.unit)
            return self._build_state(conditioned, alarm, [reading.unit], advises=reading.unit not in self.teammates)

    def hear(self, reading: Reading) -> None:
        """Take in one reading, and work out no state. Several in a row cost much less than as many updates.

        Its alarm is in the next state for its unit, even if it has ended by then.
        """
        with _one_thread():
            self._add_live_reading(reading)

    def overview(self) -> State | None:
        """Return the state of all units as of the last reading, without new advice. None before the first."""
        with _one_thread():
            return self._last and self._build_state(self._last, self.alarms.report_team_alarm(), list(self._guides))

    def survey(self, readings: Sequence[Reading], progress: Progress = quietly, *, lag_std_s: float = 0.0) -> State:
        """Take in a finished survey at once: faster and more thorough than a reading at a time.

        Its state has the highest alarm so far. `lag_std_s` is the error in the gas's timing against the positions.
        """
        if not readings:
            raise InputError("The survey has no readings. Give at least one.")
        with _one_thread():
            search = self._search or self._begin(self.config.area or area_of_survey(readings, self.config))
            results = [self._add_reading(search, one) for one in with_fixed_sensors_named(readings, self.config)]
            for reading in {conditioned.reading.unit: conditioned.reading for conditioned, _ in results}.values():
                self._guides[reading.unit].move_to(reading)
            observations = [observation for _, observation in results if observation]
            search.estimator.survey(observations, progress)
            if lag_std_s:
                self._timing_shift_m = lag_std_s * compute_velocity_in_gas_mps(observations)
            faults = (ABSURD_READING,) * (not all(conditioned.observation for conditioned, _ in results))
            alarm = self.alarms.report_peak_alarm()
            return self._build_state(results[-1][0], alarm, list(self._guides), survey_faults=faults)

    def apply(self, event: Event) -> None:
        """Take in anything else that changes the answer. It shows in the next state."""
        match event:
            case SetWind():
                self._retell(wind=Wind(**event.model_dump()))
            case SetArea():
                self._retell(area=Area(**event.model_dump()))
            case SetGas():
                self._retell(gas=event.gas)
            case SetKeepOut():
                self.config = self.config.model_copy(update={"keep_out": event.zones})
                if self._search:
                    self._search.ground.redraw(self._search.ground.area, event.zones)
            case Blocked():
                self._block(event)
            case Joined():
                self._channels.join(event)
                return
            case GasExcluded():
                self.alarms.add_excluded_gas(event)
                self._input_warnings |= dict.fromkeys([event.warning] if event.warning else [])
            case Zero():
                self._channels.zero((event.unit, event.sensor), GASES[self.config.gas])
            case _:
                raise TypeError(f"{event!r} is not an event")
        for guide in self._guides.values():
            guide.planner.forget()

    def _add_live_reading(self, reading: Reading) -> ConditionedReading:
        search = self.begin_at(reading)
        self._fixed_sensors.learn(reading)
        conditioned, observation = self._add_reading(search, self._fixed_sensors.named(reading))
        self._guides[reading.unit].move_to(conditioned.reading)
        if observation:
            search.estimator.observe(observation)
        return conditioned

    def _add_reading(self, search: _Search, reading: Reading) -> tuple[ConditionedReading, Observation | None]:
        """Run the checks that live readings and surveys share. Return their result, and what the estimator may use."""
        validates_order = not self.alarms.is_alarm_level(reading.ppm or 0.0)
        conditioned = self._last = self._channels.condition(reading, validates_order)
        sensor = self._channels.get_sensor((reading.unit, reading.sensor))
        self.alarms.add_reading(conditioned, sensor)
        if (guide := self._guides.get(reading.unit)) is None:
            carrier = self._channels.carrier_of(reading.unit)
            guide = self._guides[reading.unit] = Guide(conditioned.reading, carrier, sensor, self._planner_rng)
        if (observation := conditioned.observation) is None:
            return conditioned, None
        guide.position_error_m = observation.position_error_m
        search.verdict.note(observation, GASES[self.config.gas], search.ground.area)
        if conditioned.is_stuck:
            return conditioned, None
        if guide.is_blocked:
            observation, guide.is_blocked = replace(observation, is_blocked=True), False
        return conditioned, observation

    def _begin(self, area: Area) -> _Search:
        estimator = self._make_estimator(self.config, area, self._estimator_rng)
        self._search = _Search(estimator, Ground(area, self.config.keep_out))
        return self._search

    def _retell(self, **changes: object) -> None:
        self.config = self.alarms.config = self.config.model_copy(update=changes)
        if search := self._search:
            area = self.config.area or search.ground.area
            search.ground.redraw(area, self.config.keep_out)
            search.verdict.forget_rulings()
            with _one_thread():
                search.estimator.retell(self.config, area)

    def _block(self, event: Blocked) -> None:
        guide = self._guides.get(event.unit)
        heading_deg = guide.heading_deg if guide and event.heading_deg is None else event.heading_deg
        if self._search is None or guide is None or heading_deg is None:
            raise InputError("This unit has no position or heading to block yet. Give a reading from it first.")
        guide.block(heading_deg, self._search.ground)

    def _build_state(
        self,
        conditioned: ConditionedReading,
        alarm: Alarm,
        units: list[str | None],
        advises: bool = False,
        survey_faults: tuple[str, ...] | None = None,
    ) -> State:
        """Return the state with the faults of `units`. `survey_faults` is None unless a survey has ended."""
        search, (reading, observation, _, _) = self._search, conditioned
        assert search
        belief, guide = search.estimator.belief(), self._guides[reading.unit]
        faults = tuple(dict.fromkeys((*self._channels.list_faults(units), *(survey_faults or ()))))
        quality = DataQuality(
            faults=(*self._input_warnings, *faults),
            has_sensed_hazard=self.alarms.has_sensed_hazard,
            fix_jump_m=self._channels.shared_jump_m,
            timing_shift_m=self._timing_shift_m,
            is_complete=survey_faults is not None,
        )
        assessment = search.verdict.assess(belief, self.config, search.ground.area, quality)
        picture = search.verdict.picture(belief, self.config)
        search.ground.avoid(picture.hazards_m, self.alarms.zones.outlines_m)

        warnings, cautions = assessment.warnings, (*assessment.cautions, *self._channels.cautions(faults))
        # With a delay, the air here has not been measured yet, so an escape outlasts its alarm.
        is_escape_in_progress = guide.is_escaping and not self.alarms.is_clear(reading.unit, guide.position_m)
        if self.alarms.is_in_alarm(reading.unit) or (advises and (is_escape_in_progress or alarm is not Alarm.NONE)):
            no_way_out = guide.lead_out(self._plan_escape_deg(search, reading.unit, observation, assessment))
            warnings += no_way_out if advises else ()
        elif observation and advises:
            others = [other.course for other in self._guides.values() if other is not guide]
            guide.lead_on(search.estimator, search.ground, observation, others)
            if (belief.gas_seen and picture.hazards_m) or self.alarms.zones.outlines_m:
                cautions = (*guide.keep_back_if_cornered(belief), *cautions)
        return State(
            status=assessment.status,
            ruled_out_g_per_s=assessment.ruled_out_g_per_s,
            ruled_out_below_m=None if assessment.ruled_out_g_per_s is None else self.config.source.height_m[1],
            alarm=alarm,
            heading_deg=guide.heading_deg,
            speed_mps=guide.speed_mps,
            height_m=guide.planner.height_m,
            ppm=observation.ppm - observation.zero_ppm if observation and observation.ppm is not None else None,
            sources=assessment.sources,
            warnings=warnings,
            cautions=cautions,
            flammable_zones_m=picture.flammable_zones_m,
            larger_area=assessment.larger_area,
        )

    def _plan_escape_deg(
        self, search: _Search, unit: str | None, observation: Observation | None, assessment: Assessment
    ) -> float | None:
        track = self.alarms.get_gas_track(unit)
        assert track  # Only a gas sensor starts an escape.
        wind = choose_wind_hint(observation.wind if observation else None, self.config.wind)
        sources = assessment.sources if assessment.status in (Status.TRACKING, Status.LOCATED) else ()
        threshold_percent_lel = self.config.alarms.low_percent_lel
        return self._guides[unit].escape.plan_heading_deg(track, threshold_percent_lel, search.ground, wind, sources)
