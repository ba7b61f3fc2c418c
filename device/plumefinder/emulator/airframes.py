"""How a multicopter and a rover answer a wanted velocity. Places and velocities are east + i north."""

import cmath
from dataclasses import dataclass

RESPONSE_S = 0.4
# Fitted to ArduCopter's simulator, which takes about 3 m to stop from 3 m/s.
COPTER_RESPONSE_S, COPTER_JERK_MPS3 = 0.6, 2.8
COPTER_MPS2, VERTICAL_MPS2 = 2.5, 1.0  # ArduCopter's default WPNAV_ACCEL and WPNAV_ACCEL_Z.
ROVER_MPS2, TURN_RADIUS_M, SIDEWAYS_MPS2 = 1.0, 0.9, 5.9  # Rover's ATC_ACCEL_MAX, TURN_RADIUS and ATC_TURN_MAX_G.
YAW_RAD_PER_S = 1.0


@dataclass(slots=True)
class Airframe:
    place_m: complex
    is_rover: bool = False
    height_m: float = 0.0
    velocity_mps: complex = 0j
    climb_mps: float = 0.0
    facing: complex = 1j
    acceleration_mps2: complex = 0j

    def advance(self, level_mps: complex, climb_mps: float, step_s: float) -> None:
        before_mps, speed_mps = self.velocity_mps, abs(self.velocity_mps)
        if self.is_rover:  # It cannot go sideways, and turns only by driving.
            self._turn(level_mps, step_s * min(speed_mps / TURN_RADIUS_M, SIDEWAYS_MPS2 / max(speed_mps, 0.1)))
            self.velocity_mps = self.facing * _towards(speed_mps, abs(level_mps), ROVER_MPS2, step_s)
        else:
            self._turn(level_mps, step_s * YAW_RAD_PER_S)
            target_mps2 = _limit_magnitude((level_mps - before_mps) / COPTER_RESPONSE_S, COPTER_MPS2)
            self.acceleration_mps2 += _limit_magnitude(target_mps2 - self.acceleration_mps2, COPTER_JERK_MPS3 * step_s)
            self.velocity_mps += self.acceleration_mps2 * step_s
            self.climb_mps = _towards(self.climb_mps, climb_mps, VERTICAL_MPS2, step_s).real
            self.height_m = max(self.height_m + self.climb_mps * step_s, 0.0)
        self.place_m += step_s * (before_mps + self.velocity_mps) / 2

    def _turn(self, toward: complex, most_rad: float) -> None:
        if toward:
            self.facing *= cmath.rect(1.0, min(max(cmath.phase(toward / self.facing), -most_rad), most_rad))


def _towards(now_mps: complex, wanted_mps: complex, most_mps2: float, step_s: float) -> complex:
    change_mps = (wanted_mps - now_mps) * min(step_s / RESPONSE_S, 1.0)
    return now_mps + _limit_magnitude(change_mps, most_mps2 * step_s)


def _limit_magnitude(vector: complex, limit: float) -> complex:
    return vector * min(limit / (abs(vector) or 1.0), 1.0)
