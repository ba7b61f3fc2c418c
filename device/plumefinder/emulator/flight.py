"""A carrier that is a drone or rover: its autopilot, its pilot, and the cable to the payload."""

import cmath
import math
from datetime import datetime

import numpy as np

from plumefinder.emulator.cables import Cable
from plumefinder.emulator.carrier import Carrier
from plumefinder.emulator.faults import AnyFault
from plumefinder.emulator.pilot import Pilot
from plumefinder.emulator.puffs import wandered
from plumefinder.emulator.virtual_autopilot import Mode, VirtualAutopilot
from plumefinder.emulator.world import World
from plumefinder.model.arrays import Floats
from plumefinder.model.frame import Origin

# A filter that infers wind from drag is slow, and only as right as its drag figures and its compass.
WIND_LAGS_S, WIND_SCALE_ERROR, WIND_TURN_ERROR_DEG = (1.5, 6.0), 0.15, 5.0
WIND_NOISE_MPS, WIND_NOISE_MEMORY_S = 0.2, 10.0


class Flight:
    def __init__(
        self,
        world: World,
        carrier: Carrier,
        cable: Cable,
        faults: set[AnyFault],
        rng: np.random.Generator,
        utc: datetime,
    ) -> None:
        config, origin = world.config, Origin.of(world.config.site)
        assert world.drone and origin
        self._world, self._carrier, self._rng, self._estimates_wind = world, carrier, rng, world.drone.estimates_wind
        start_m, channel = complex(*carrier.position_m), config.autopilot.switch_channel
        self.autopilot = VirtualAutopilot(world.drone.name, origin, start_m, faults, utc, channel)
        self.autopilot.accuracy_m = config.carrier.position_error_m or 0.0
        self.pilot = Pilot(self.autopilot, config.carrier.height_m)
        self.autopilot.on_message, cable.on_request = self.pilot.read, self.autopilot.receive
        self._felt_mps = 0j
        self._noise_mps: Floats = np.zeros(2)
        turn_rad = math.radians(rng.normal(0.0, WIND_TURN_ERROR_DEG))
        self._wind_error = cmath.rect(rng.lognormal(0.0, WIND_SCALE_ERROR), turn_rad)
        self._wind_lag_s = float(np.interp(rng.random(), (0.0, 1.0), WIND_LAGS_S))

    def advance(self, step_s: float) -> bytes:
        """Moves the carrier, and gives what the autopilot sends."""
        autopilot, carrier, frame = self.autopilot, self._carrier, self.autopilot.frame
        self.pilot.act()
        autopilot.fix_error_m = complex(*(carrier.fix_m - carrier.position_m))
        if self._estimates_wind:
            felt_mps = complex(*self._world.air.wind_mps) * autopilot.is_airborne
            self._felt_mps += (felt_mps - self._felt_mps) * -math.expm1(-step_s / self._wind_lag_s)
            self._noise_mps = wandered(self._noise_mps, WIND_NOISE_MPS, step_s / WIND_NOISE_MEMORY_S, self._rng)
            autopilot.wind_mps = self._felt_mps * self._wind_error + complex(*self._noise_mps)
        said = autopilot.advance(step_s)
        carrier.position_m = np.array([frame.place_m.real, frame.place_m.imag])
        if not frame.is_rover:
            carrier.height_m = frame.height_m
        return said

    def work_control(self, number: int) -> None:
        """By hand: 0 flips the switch, 1 changes the mode, and 2 gives both back to the scripted pilot."""
        autopilot, self.pilot.has_hands_on = self.autopilot, number == 2
        autopilot.is_switch_on ^= number == 0
        autopilot.sticks_mps = (0j, 0.0)
        if number == 1:
            autopilot.choose(Mode.PILOT if autopilot.mode is Mode.GUIDED else Mode.GUIDED)
