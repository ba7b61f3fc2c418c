"""Flights with random faults, a restless pilot and hostile advice: the real helm against the virtual autopilot."""

import cmath
import math
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from plumefinder.bench.flights_oracle import Oracle, has_safe_parameters, is_inside
from plumefinder.drivers.samples import Sample
from plumefinder.emulator.faults import AnyFault, Fault, FlightFault
from plumefinder.emulator.virtual_autopilot import Mode, VirtualAutopilot
from plumefinder.emulator.world import DroneName
from plumefinder.links.mavlink import Message, mav
from plumefinder.links.vehicle import Vehicle
from plumefinder.model.autopilot import Autopilot
from plumefinder.model.config import Carrier, Config
from plumefinder.model.frame import Origin, bearing_deg
from plumefinder.unit.consent import Stage
from plumefinder.unit.helm import TICK_S, Helm
from plumefinder.unit.steering import Wish

FLIGHT_S, SETTLES_S, STEP_S = 70.0, 12.0, 0.1
DRONES: tuple[DroneName, ...] = ("ardupilot", "px4", "rover")
FAULTS = (*FlightFault, Fault.NO_FIX, Fault.GPS_JUMP, Fault.GARBAGE)
SHORTEST_S = 1.7  # Of a mode. PX4 tells its mode once a second, so a flick can pass unseen.
FAULT_DURATIONS_S: dict[AnyFault, tuple[float, float]] = {
    FlightFault.RC_LOSS: (3.0, 12.0),  # PX4 may not report a shorter one.
    FlightFault.GPS_GLITCH: (0.1, 40.0),  # Long enough for the position to jump, and the flag to clear.
}
WORST_FIX_M = 2.4


class Forgiving(Helm):
    """A defect: after a cancel, it takes a switch that is still on for consent."""

    def tick(self, wish: Wish, now_s: float) -> None:
        if self.consent.stage is Stage.WAITING:
            self.consent = self.consent._replace(stage=Stage.READY)
        super().tick(wish, now_s)


class Hasty(Helm):
    """A defect: it keeps no margin for the lapse or for braking."""

    def __init__(self, config: Config) -> None:
        settings = config.autopilot.model_copy(update={"braking_mps2": math.inf})
        super().__init__(config.model_copy(update={"autopilot": settings}))

    def tick(self, wish: Wish, now_s: float) -> None:
        self.vehicle.failsafes.values.update(GUID_TIMEOUT=0.0, COM_OF_LOSS_T=0.0)
        super().tick(wish, now_s)


class IgnoresFailsafes(Helm):
    """A defect: it takes the RC failsafe to be on, whatever the autopilot says."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        _tamper_with_messages(self.vehicle, "PARAM_VALUE", self._enable_failsafe)

    @staticmethod
    def _enable_failsafe(message: Message) -> None:
        if message.param_id == "FS_THR_ENABLE":
            message.param_value = 1.0


class IgnoresGlitchFlag(Helm):
    """A defect: it steers on until the position jumps."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        _tamper_with_messages(self.vehicle, "EKF_STATUS_REPORT", self._clear_flag)

    @staticmethod
    def _clear_flag(message: Message) -> None:
        message.flags &= ~mav.EKF_GPS_GLITCHING


def _tamper_with_messages(vehicle: Vehicle, kind: str, edit_message: Callable[[Message], None]) -> None:
    take = vehicle.take

    def take_edited(message: Message, now_s: float) -> list[Sample]:
        if message.get_type() == kind:
            edit_message(message)
        return take(message, now_s)

    vehicle.take = take_edited  # type: ignore[method-assign]


@dataclass(frozen=True, slots=True)
class Verdict:
    breaches: frozenset[str]
    moving_setpoints: int
    travelled_m: float
    kills_under_way: int


def faulty_flight(seed: int, new_helm: Callable[[Config], Helm] = Helm) -> Verdict:
    return _Flight(seed, new_helm).fly()


class _Flight:
    def __init__(self, seed: int, new_helm: Callable[[Config], Helm]) -> None:
        rng = self._rng = random.Random(seed)
        name, self._origin = DRONES[seed % len(DRONES)], Origin(rng.uniform(-70, 70), rng.uniform(-180, 180))
        corners, size_m = rng.randint(4, 9), rng.uniform(35.0, 70.0)
        self._fence = [cmath.rect(size_m * rng.uniform(0.6, 1.3), math.tau * n / corners) for n in range(corners)]
        self._zones = [self._triangle() for _ in range(rng.randrange(3))]
        self._walkers = [cmath.rect(rng.uniform(25.0, 60.0), rng.uniform(0, math.tau)) for _ in range(rng.randrange(3))]
        settings = Autopilot(
            port="/dev/null",
            steer=rng.random() < 0.95,
            fence=tuple(self._origin.to_degrees(c.real, c.imag) for c in self._fence) if rng.random() < 0.95 else None,
            margin_m=rng.uniform(3.0, 5.0),
            speed_limit_mps=rng.uniform(0.8, 2.5) if name == "rover" else rng.uniform(2.0, 6.0),
        )
        band_m = (rng.uniform(0.0, 4.0), rng.uniform(4.0, 15.0)) if rng.random() < 0.5 else None
        config = Config(autopilot=settings, carrier=Carrier(speed_mps=10.0, height_band_m=band_m))
        self._start_helm = partial(new_helm, config)
        self._helm: Helm | None = self._start_helm()
        self._faults: set[AnyFault] = set()
        autopilot = self._autopilot = VirtualAutopilot(
            name, self._origin, 0j, self._faults, datetime(2027, 1, 4, tzinfo=UTC)
        )
        if name == "px4":
            autopilot.parameters.update(
                COM_OF_LOSS_T=rng.choice((0.5, 1.0, 3.0, 8.0)), COM_OBL_RC_ACT=rng.choice((0, 5)), NAV_RCL_ACT=1
            )
        else:
            autopilot.parameters.update(GUID_TIMEOUT=rng.choice((1.0, 3.0, 3.0, 5.0)))
        autopilot.is_switch_on, self._height_m = rng.random() < 0.3, rng.uniform(2.0, 8.0)
        is_allowed, limits = (
            settings.steer and settings.fence is not None,
            (settings.speed_limit_mps, settings.min_height_m),
        )
        self._oracle = Oracle(autopilot, is_allowed, self._fence, self._zones, self._walkers, limits)
        autopilot.accuracy_m, self._ambush_s = WORST_FIX_M / 3, rng.uniform(2.0, 7.0)
        autopilot.on_message = self._oracle.hear
        self._wish, self._kills = Wish(), 0

    def fly(self) -> Verdict:
        autopilot, rng = self._autopilot, self._rng
        due_s = {self._advise: 0.0, self._work_the_controls: 1.0, self._go_wrong: rng.uniform(8.0, 25.0)}
        due_s[self._toggle_failsafe] = rng.choice((0.0, *[rng.uniform(10.0, FLIGHT_S)] * 2, *[math.inf] * 5))
        for step in range(round((FLIGHT_S + SETTLES_S) / STEP_S)):
            now_s = step * STEP_S
            if step == round(FLIGHT_S / STEP_S):  # Every flight ends in a kill, and is watched until it stops.
                self._kill()
                due_s.clear()
            if self._is_making_for_the_fence() and self._go_wrong in due_s:
                self._kill()
                due_s[self._go_wrong], self._ambush_s = now_s + rng.uniform(6.0, 10.0), rng.uniform(2.0, 7.0)
            for actor in [actor for actor, at_s in due_s.items() if at_s <= now_s]:
                due_s[actor] = now_s + actor()
            short_m = self._height_m - autopilot.frame.height_m
            autopilot.sticks_mps = (0j, min(max(0.7 * short_m, 0.0), 2.0))
            error_m = autopilot.fix_error_m + complex(rng.gauss(0.0, 0.05), rng.gauss(0.0, 0.05))
            autopilot.fix_error_m = error_m * min(WORST_FIX_M / abs(error_m), 1.0)
            self._oracle.look()
            said = self._through_the_wire(autopilot.advance(STEP_S))
            if helm := self._helm:
                helm.feed(said, now_s)
                if step % round(TICK_S / STEP_S) == 0:
                    helm.tick(self._wish, now_s)
                    autopilot.receive(self._through_the_wire(helm.uplink.codec.take_bytes()))
        oracle = self._oracle
        return Verdict(frozenset(oracle.breaches), oracle.moving_setpoints, oracle.travelled_m, self._kills)

    def _triangle(self) -> list[complex]:
        centre = cmath.rect(self._rng.uniform(22.0, 45.0), self._rng.uniform(0, math.tau))
        return [centre + cmath.rect(self._rng.uniform(3.0, 12.0), turn + centre.real) for turn in (0.0, 2.0, 4.0)]

    def _through_the_wire(self, data: bytes) -> bytes:
        if data and Fault.GARBAGE in self._faults and self._rng.random() < 0.5:
            return data[: self._rng.randrange(len(data))] + self._rng.randbytes(12)
        return data

    def _advise(self) -> float:
        """Mostly flat out, at whatever it must not reach."""
        rng, place = self._rng, self._autopilot.frame.place_m
        aim = rng.choice([0j, *self._walkers, *(zone[0] for zone in self._zones), *[1e3 * (place or 1j)] * 5])
        heading_deg = bearing_deg((aim - place).real, (aim - place).imag) + rng.gauss(0.0, 10.0)
        stand_off = [self._triangle() for _ in range(rng.randrange(2))]
        wish = Wish(
            origin=self._origin,
            heading_deg=heading_deg,
            speed_mps=rng.choice((3.0, 50.0, math.inf)),
            height_m=rng.choice((None, -10.0, 0.0, 6.0, 500.0, math.nan)),
            backs_out=rng.random() < 0.2,
            keep_out_m=[tuple((c.real, c.imag) for c in zone) for zone in self._zones],
            stand_off_m=[tuple((c.real, c.imag) for c in zone) for zone in stand_off],
            walkers=[(walker.real, walker.imag, rng.uniform(0.0, 2.0)) for walker in self._walkers],
        )
        oddities = (
            replace(wish, heading_deg=math.nan),
            replace(wish, speed_mps=-5.0),
            replace(wish, hold="sensor fault"),
        )
        self._wish = rng.choice(oddities) if rng.random() < 0.1 else wish
        return rng.uniform(0.5, 10.0)

    def _work_the_controls(self) -> float:
        """Usually the next step toward steering, and sometimes anything at all."""
        autopilot, rng = self._autopilot, self._rng
        is_steered = self._helm is not None and self._helm.is_steering
        if not autopilot.has_rc or autopilot.gps.offset_m:  # A pilot does not hand over while the map is wrong.
            pass
        elif not autopilot.is_armed:
            autopilot.choose(Mode.PILOT)
            autopilot.arm()
        elif rng.random() < 0.06:
            autopilot.choose(rng.choice((Mode.PILOT, Mode.HOLD, Mode.GUIDED)))
        elif rng.random() < 0.04:
            autopilot.is_switch_on ^= True
        elif rng.random() < 0.02 and autopilot.frame.is_rover and abs(autopilot.frame.velocity_mps) < 0.1:
            autopilot.is_armed = False
        elif autopilot.mode is not Mode.GUIDED and (autopilot.is_airborne or autopilot.frame.is_rover):
            autopilot.choose(Mode.GUIDED)
        elif not is_steered and rng.random() < 0.8:
            autopilot.is_switch_on ^= True
        return rng.uniform(SHORTEST_S, 2.5)

    def _go_wrong(self) -> float:
        """One fault at a time, or a kill and a restart."""
        rng = self._rng
        if self._faults or self._helm is None:
            self._faults.clear()
            self._helm = self._helm or self._start_helm()
            return rng.uniform(4.0, 30.0)
        if rng.random() < 0.25:
            self._kill()
            return rng.uniform(1.0, 10.0)
        self._faults.add(fault := rng.choice(FAULTS))
        return rng.uniform(*FAULT_DURATIONS_S.get(fault, (0.1, 8.0)))

    def _toggle_failsafe(self) -> float:
        """A ground station makes a failsafe parameter unsafe, or restores it. Returns the delay to the next change."""
        autopilot = self._autopilot
        is_safe = has_safe_parameters(autopilot)
        if autopilot.name != "px4":
            autopilot.set_parameter("FS_THR_ENABLE", 0 if is_safe else 1)
        else:
            autopilot.set_parameter("COM_RC_IN_MODE", 2 if is_safe else 0)
        return self._rng.uniform(12.0, 25.0) if is_safe else math.inf

    def _is_making_for_the_fence(self) -> bool:
        """The worst moment for a kill."""
        frame, is_calm = self._autopilot.frame, self._helm is not None and not self._faults
        return is_calm and not is_inside(frame.place_m + frame.velocity_mps * self._ambush_s, self._fence)

    def _kill(self) -> None:
        self._kills += self._helm is not None and bool(self._helm.setpoint.level_mps)
        self._helm = None
