"""Which way the unit points and the wind blows."""

import math
from collections import deque

from plumefinder.drivers.anemometers import true_wind_mps
from plumefinder.drivers.compass import Calibration, Vector, calibrate, declination_deg, magnetic_heading_deg
from plumefinder.drivers.samples import Attitude, Course, Field, Fix, WindFrame, WindSample
from plumefinder.model.config import Config
from plumefinder.model.frame import speed_and_from_deg, unit_vector
from plumefinder.model.reading import LIMITS

HEADING_LASTS_S, COURSE_LASTS_S, WIND_LASTS_S = 0.5, 2.5, 2.5
MOVING_SHARE = 0.4  # Of the carrier's speed. A slower course is mostly the receiver's noise.
WIND_SLACK_S = 0.5
STEEPEST_TILT_DEG = 30.0  # An anemometer that leans further reads too little.


class Pointing:
    def __init__(self, config: Config, calibration: Calibration | None) -> None:
        self.calibration = calibration
        self.declination_deg = config.compass.declination_deg
        self.calibrating: deque[Vector] | None = None
        self.is_disturbed = False
        self._moving_mps = MOVING_SHARE * config.carrier.speed_mps
        self._mount_deg = config.anemometer.mount_deg
        self._magnetic: tuple[float, float] = (-math.inf, 0.0)
        self._attitude: tuple[float, Attitude] = (-math.inf, Attitude(0.0, 0.0))
        self._course: tuple[float, Course] = (-math.inf, Course(0.0, None))
        self._winds: deque[tuple[float, float, float]] = deque(maxlen=400)

    def take_fix(self, fix: Fix) -> None:
        if self.declination_deg is None:
            self.declination_deg = declination_deg(fix.latitude, fix.longitude, fix.utc)

    def take_course(self, course: Course, now_s: float) -> None:
        self._course = now_s, course

    def take_attitude(self, attitude: Attitude, now_s: float) -> None:
        self._attitude = now_s, attitude

    def take_field(self, field: Field, now_s: float) -> None:
        if self.calibrating is not None:
            self.calibrating.append(field.magnetic_ut)
        elif self.calibration:
            heading_deg = magnetic_heading_deg(field, self.calibration)
            self.is_disturbed = heading_deg is None
            if heading_deg is not None:
                self._magnetic = now_s, heading_deg

    def take_wind(self, sample: WindSample, now_s: float) -> None:
        facing_deg, velocity_mps = self.facing_deg(now_s), self._velocity_mps(now_s)
        if sample.frame is WindFrame.TRUE:
            self._winds.append((now_s, *true_wind_mps(sample, 0.0, (0.0, 0.0))))
        elif facing_deg is not None and velocity_mps is not None and self._attitude[1].tilt_deg <= STEEPEST_TILT_DEG:
            self._winds.append((now_s, *true_wind_mps(sample, facing_deg + self._mount_deg, velocity_mps)))

    def start_calibrating(self) -> None:
        self.calibrating = deque(maxlen=1200)

    def finish_calibrating(self) -> None:
        fields_ut, self.calibrating = list(self.calibrating or ()), None
        self.calibration = calibrate(fields_ut)

    def compass_deg(self, now_s: float) -> float | None:
        if now_s - self._attitude[0] < HEADING_LASTS_S:
            return self._attitude[1].heading_deg
        at_s, magnetic_deg = self._magnetic
        return (magnetic_deg + (self.declination_deg or 0.0)) % 360 if now_s - at_s < HEADING_LASTS_S else None

    def facing_deg(self, now_s: float) -> float | None:
        """By the compass, or else by the course over ground while moving."""
        at_s, course = self._course
        compass_deg = self.compass_deg(now_s)
        if compass_deg is None and now_s - at_s < COURSE_LASTS_S and course.speed_mps > self._moving_mps:
            return course.toward_deg
        return compass_deg

    def wind_at(self, time_s: float, over_s: float) -> tuple[float, float] | None:
        """The mean true wind up to a time, as speed and the bearing that it comes from."""
        if not self._winds or time_s - self._winds[-1][0] > WIND_LASTS_S:
            return None
        return _mean([wind for wind in self._winds if wind[0] > time_s - over_s] or [self._winds[-1]])

    def wind_between(self, from_s: float, until_s: float) -> tuple[float, float] | None:
        """The mean of a past span alone. A slow anemometer's sample may fall just outside it."""
        for slack_s in (0.0, WIND_SLACK_S):
            if winds := [wind for wind in self._winds if from_s - slack_s < wind[0] <= until_s + slack_s]:
                return _mean(winds)
        return None

    def _velocity_mps(self, now_s: float) -> tuple[float, float] | None:
        at_s, course = self._course
        if now_s - at_s > COURSE_LASTS_S:
            return None
        east, north = (0.0, 0.0) if course.toward_deg is None else unit_vector(course.toward_deg)
        return course.speed_mps * east, course.speed_mps * north


def _mean(winds: list[tuple[float, float, float]]) -> tuple[float, float]:
    east_mps, north_mps = (sum(wind[axis] for wind in winds) / len(winds) for axis in (1, 2))
    speed_mps, from_deg = speed_and_from_deg(east_mps, north_mps)
    return min(speed_mps, LIMITS["wind_speed_mps"][1]), from_deg
