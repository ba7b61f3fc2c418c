"""From advice to a velocity that keeps every limit. Pure: it has no port and no clock."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from plumefinder.links.vehicle import JUMP_M, Craft, Firmware, Motion, Vehicle
from plumefinder.model.config import CLIMB_MPS, GPS_ERROR_M, Config
from plumefinder.model.frame import Origin, unit_vector
from plumefinder.model.state import Outline
from plumefinder.unit.airspace import CRAWL_MPS, Handling, Slider, Wall, circles, ring_of

PEOPLE_M = 15.0
WALKER_LASTS_S, WALKING_MPS = 5.0, 1.5
MARGIN_SIGMAS = 3.0
STAND_OFF_MARGIN_M = 1.0  # The zones already allow for the error of the fix.
RESPONSE_S = 0.6
BRAKING_MPS2 = {Craft.COPTER: 2.0, Craft.ROVER: 1.0}  # Within the firmwares' default accelerations.
TURNING_CIRCLE_M = 3.0
HEIGHT_SLACK_M = 0.2


@dataclass(frozen=True, slots=True)
class Wish:
    """What the rest of the unit wants and knows. None of it is trusted to be safe, and none of it is the fence."""

    origin: Origin | None = None
    hold: str | None = None  # A reason to stay put.
    heading_deg: float | None = None
    speed_mps: float = 0.0
    height_m: float | None = None
    backs_out: bool = False
    keep_out_m: Sequence[Outline] = ()
    stand_off_m: Sequence[Outline] = ()
    walkers: Sequence[tuple[float, float, float]] = ()  # East, north and age.


class Setpoint(NamedTuple):
    level_mps: complex = 0j  # East + i north.
    climb_mps: float = 0.0
    hold: str | None = None


@lru_cache(maxsize=16)
def outline_m(corners: tuple[tuple[float, float], ...], origin: Origin) -> Outline:
    east_m, north_m = origin.to_metres(*np.array(corners).T)
    return tuple(zip(east_m.tolist(), north_m.tolist(), strict=True))


class Steering:
    def __init__(self, config: Config) -> None:
        self._settings, self._carrier = config.autopilot, config.carrier
        self.cleared: tuple[float, float] | None = None  # The take-off point, once it has been left behind.
        self._slider = Slider()
        self._accepted_jump_sum_m = 0j

    def watch(self, vehicle: Vehicle, now_s: float, is_steering: bool) -> None:
        """Note when the take-off point is left behind, and which position the pilot hands over with."""
        take_off, motion = vehicle.take_off, vehicle.motion(now_s)
        if motion and not is_steering:
            self._accepted_jump_sum_m = vehicle.jump_sum_m
        if self.cleared != take_off:
            is_clear = take_off and motion and abs(_place_m(motion, Origin(*take_off))) >= PEOPLE_M
            self.cleared = take_off if is_clear else None

    def margin_m(self, vehicle: Vehicle) -> float:
        error_m = max(vehicle.error_m or 0.0, self._carrier.position_error_m or 0.0) or GPS_ERROR_M
        margin_m = max(self._settings.margin_m, MARGIN_SIGMAS * error_m)
        if vehicle.craft is Craft.ROVER:  # It turns while it drives, and may be stopped halfway round.
            margin_m += TURNING_CIRCLE_M + self._top_mps**2 / (2 * self._braking_mps2(vehicle))
        return margin_m

    @property
    def _top_mps(self) -> float:
        return min(self._settings.speed_limit_mps, self._carrier.speed_mps)

    def _braking_mps2(self, vehicle: Vehicle) -> float:
        return self._settings.braking_mps2 or BRAKING_MPS2[vehicle.craft]

    def setpoint(self, vehicle: Vehicle, wish: Wish, now_s: float) -> Setpoint:
        motion, origin, lapse_s = vehicle.motion(now_s), wish.origin, vehicle.failsafes.setpoint_timeout_s
        assert self._settings.fence  # Consent is barred without it.
        if vehicle.has_gps_glitch:
            return Setpoint(hold="GPS glitch")
        if motion is None or origin is None:
            return Setpoint(hold="position stale or jumped")
        if vehicle.firmware is Firmware.ARDUPILOT and vehicle.fresh("EKF_STATUS_REPORT", now_s) is None:
            return Setpoint(hold="no EKF status from the autopilot")
        if abs(vehicle.jump_sum_m - self._accepted_jump_sum_m) > JUMP_M:  # The fence and zones have moved with it.
            return Setpoint(hold="GPS shifted. Check map, cycle the switch")
        if wish.hold:
            return Setpoint(hold=wish.hold)
        if not all(age_s <= WALKER_LASTS_S and math.isfinite(east + north) for east, north, age_s in wish.walkers):
            return Setpoint(hold="a walker's position is stale")
        if vehicle.take_off is None:
            return Setpoint(hold="take-off point unknown")
        place_m, fence = _place_m(motion, origin), ring_of(outline_m(self._settings.fence, origin))
        if not fence.holds(place_m):
            return Setpoint(hold="outside the fence")

        handling = Handling(self._top_mps, self._braking_mps2(vehicle), RESPONSE_S + now_s - motion.time_s, lapse_s)
        climb_mps = 0.0
        if vehicle.craft is Craft.COPTER:
            climb_mps = self._climb_mps(motion.height_m, wish.height_m, handling)
            if motion.height_m < self._settings.min_height_m - HEIGHT_SLACK_M:
                return Setpoint(climb_mps=climb_mps, hold="climbing first")
        wanted_mps = 0j
        if wish.heading_deg is not None and math.isfinite(wish.heading_deg) and wish.speed_mps > 0.0:
            wanted_mps = min(wish.speed_mps, self._top_mps) * complex(*unit_vector(wish.heading_deg))
        margin_m = self.margin_m(vehicle)
        walls = [fence.edges(place_m, margin_m), *self._walls(place_m, margin_m, wish, origin)]
        level_mps = self._slider.velocity_mps(wanted_mps, motion.velocity_mps, walls, handling)
        if wish.backs_out and (level_mps * wanted_mps.conjugate()).real < -CRAWL_MPS * abs(wanted_mps):
            return Setpoint(hold="way out barred: take over")  # To give way would be to go back into the gas.
        is_stuck = wanted_mps and not level_mps and abs(motion.velocity_mps) < 0.2
        return Setpoint(level_mps, climb_mps, "the way is barred" if is_stuck else None)

    def _walls(self, place_m: complex, margin_m: float, wish: Wish, origin: Origin) -> list[Wall]:
        walls = [ring_of(zone).from_outside(place_m, margin_m) for zone in wish.keep_out_m]
        for zone in map(ring_of, wish.stand_off_m):
            # In gas, the way out is a better guide than the outline, whose nearest edge may lie beyond the leak.
            if not (wish.backs_out and zone.holds(place_m)):
                walls.append(zone.from_outside(place_m, STAND_OFF_MARGIN_M))
        people = [*wish.walkers, *([(*outline_m((self.cleared,), origin)[0], 0.0)] if self.cleared else [])]
        centres_m = [complex(east_m, north_m) for east_m, north_m, _ in people]
        radii_m = [PEOPLE_M + margin_m + WALKING_MPS * max(age_s, 0.0) for *_, age_s in people]
        return [*walls, circles(place_m, centres_m, radii_m)]

    def _climb_mps(self, height_m: float, advised_m: float | None, handling: Handling) -> float:
        """So slowly that the lapse cannot carry it past the goal. At 0, the autopilot holds the height itself."""
        goal_m, band_m = height_m, self._carrier.height_band_m
        if band_m and advised_m is not None and math.isfinite(advised_m):
            goal_m = min(max(advised_m, band_m[0]), band_m[1])
        goal_m = max(goal_m, self._settings.min_height_m)
        return min(max((goal_m - height_m) / handling.run_on_s, -CLIMB_MPS), CLIMB_MPS)


def _place_m(motion: Motion, origin: Origin) -> complex:
    east_m, north_m = origin.to_metres(np.array(motion.latitude), np.array(motion.longitude))
    return complex(east_m, north_m)
