"""One unit's needle: where the unit is, and whether to search, keep back or leave."""

import math
from dataclasses import replace

import numpy as np

from plumefinder.estimators.protocol import Belief, Estimator, Observation
from plumefinder.guidance.escape import EscapePlanner
from plumefinder.guidance.ground import Ground
from plumefinder.guidance.planner import Planner
from plumefinder.guidance.spacing import Course
from plumefinder.model.arrays import Floats
from plumefinder.model.config import Carrier, Sensor
from plumefinder.model.frame import bearing_deg
from plumefinder.model.reading import Reading

LONGEST_LAG_M = 10.0  # Faster, a slow sensor would be through a plume before it answered.
KEEP_BACK = "Nowhere in the area is far enough from the gas. The needle leads away: widen the area."
NO_WAY_OUT = "Flammable gas, and no way out is known. Do not stay: leave the way you came."


class Guide:
    def __init__(self, first: Reading, carrier: Carrier, sensor: Sensor, rng: np.random.Generator) -> None:
        speed_mps = min(carrier.speed_mps, LONGEST_LAG_M / sensor.rise_s if sensor.rise_s else math.inf)
        height_m = float(np.clip(carrier.height_m, *carrier.height_band_m or (0.0, math.inf)))
        self.planner = Planner(speed_mps, height_m, rng)
        self.course = Course(first.time_s, complex(first.east_m, first.north_m))
        self.position_m: Floats = np.array([first.east_m, first.north_m])
        self.position_error_m = 0.0
        self.heading_deg: float | None = None
        self.is_blocked = False  # Until its next reading.
        self.escape = EscapePlanner(carrier.speed_mps)
        self._escape_speed_mps = carrier.speed_mps
        self.is_escaping = False

    @property
    def speed_mps(self) -> float:
        if self.heading_deg is None:
            return 0.0
        return self._escape_speed_mps if self.is_escaping else self.planner.speed_mps

    def move_to(self, reading: Reading) -> None:
        self.position_m = np.array([reading.east_m, reading.north_m])
        self.course = self.course.then(reading.time_s, complex(reading.east_m, reading.north_m))

    def block(self, heading_deg: float, ground: Ground) -> None:
        self.is_blocked = True
        ground.block(self.position_m, heading_deg, self.position_error_m)

    def lead_out(self, heading_deg: float | None) -> tuple[str, ...]:
        """Follow `escape`'s heading. Returns any warning."""
        self.heading_deg, self.is_escaping = heading_deg, True
        self.planner.forget()
        return (NO_WAY_OUT,) if heading_deg is None else ()

    def lead_on(self, estimator: Estimator, ground: Ground, latest: Observation, others: list[Course]) -> None:
        self.is_escaping = False
        self.escape.reset()
        east_m, north_m = self.position_m.tolist()  # The observation is placed where its gas was drawn in.
        here = replace(latest, east_m=east_m, north_m=north_m)
        self.heading_deg = self.planner.heading_deg(estimator, ground, here, others)

    def keep_back_if_cornered(self, belief: Belief) -> tuple[str, ...]:
        """Near a hazard, with nowhere to go. Returns any caution."""
        if self.heading_deg is not None or self.planner.is_standing:
            return ()
        self.heading_deg = bearing_deg(*(self.position_m - belief.mean_m[:2]).tolist())
        return (KEEP_BACK,)
