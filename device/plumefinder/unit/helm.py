"""The autopilot's bytes in, setpoints out. It is told the time, so whole flights can be run without a loop."""

import math

from plumefinder.drivers.samples import Sample
from plumefinder.links.uplink import Uplink
from plumefinder.links.vehicle import Craft, Firmware, Vehicle
from plumefinder.model.config import Config
from plumefinder.unit.consent import Cockpit, Consent, Stage, next_consent
from plumefinder.unit.steering import Setpoint, Steering, Wish

TICK_S = 0.2
STOPS_FOR_S = 1.0  # After that an ArduPilot is left to its pilot, who may be guiding it from a ground station.
COCKPIT_MESSAGES = ("HEARTBEAT", "RC_CHANNELS", "SYS_STATUS", "EXTENDED_SYS_STATE", "PARAM_VALUE")


class Helm:
    def __init__(self, config: Config) -> None:
        self._settings = config.autopilot
        self.vehicle = Vehicle(config.autopilot.system_id)
        self.uplink, self.steering = Uplink(self.vehicle), Steering(config)
        self.consent, self.setpoint = Consent(), Setpoint()
        self._steered_s = -math.inf
        self._streams_to_px4 = False

    @property
    def is_steering(self) -> bool:
        return self.consent.stage is Stage.GIVEN

    def find_setup_problem(self, now_s: float) -> str | None:
        """Return why this config and vehicle cannot be steered whatever the pilot does, or None."""
        vehicle = self.vehicle
        reasons = (
            (not self._settings.steer, "not allowed in the config"),
            (self._settings.fence is None, "no fence in the config"),
            (vehicle.firmware is None, "no autopilot"),
            (vehicle.craft is Craft.OTHER, "not a copter or ArduPilot rover"),
            *((True, problem.summary) for problem in vehicle.failsafes.find_problems(now_s)),
        )
        return next((reason for applies, reason in reasons if applies), None)

    def feed(self, data: bytes, now_s: float) -> list[Sample]:
        self._review(now_s)  # New messages must not hide the silence before them.
        samples = []
        for message in self.uplink.codec.decode(data):
            samples += self.vehicle.take(message, now_s)
            if message.get_type() in COCKPIT_MESSAGES:
                self._review(now_s)
        return samples

    def tick(self, wish: Wish, now_s: float) -> None:
        """Call it every TICK_S, then send `uplink.codec.take_bytes()`."""
        vehicle = self.vehicle
        self._review(now_s)
        self.uplink.keep_in_touch(now_s)
        self.steering.watch(vehicle, now_s, self.is_steering)
        self.setpoint = Setpoint()
        if self.is_steering:
            self.setpoint, self._steered_s = self.steering.setpoint(vehicle, wish, now_s), now_s
        # PX4 enters OFFBOARD only with a stream. Ending it there would trigger the loss action that was just refused.
        self._streams_to_px4 = vehicle.firmware is Firmware.PX4 and (
            not self.find_setup_problem(now_s) or (self._streams_to_px4 and vehicle.is_guided)
        )
        if self._streams_to_px4 or (vehicle.is_guided and now_s - self._steered_s <= STOPS_FOR_S):
            self.uplink.velocity(now_s, self.setpoint.level_mps, self.setpoint.climb_mps)

    def _review(self, now_s: float) -> None:
        vehicle = self.vehicle
        switch = vehicle.switch(self._settings.switch_channel, now_s)
        bars = (
            (vehicle.fresh("HEARTBEAT", now_s) is None, "autopilot link lost"),
            (switch is None, "no RC"),
            (not vehicle.is_under_way(now_s), "not armed" if vehicle.craft is Craft.ROVER else "not airborne"),
            (not vehicle.is_guided, f"not in {vehicle.mode_name}"),
        )
        bar = self.find_setup_problem(now_s) or next((reason for applies, reason in bars if applies), None)
        cockpit = Cockpit(now_s, bar, bool(switch), vehicle.heard_s.get("RC_CHANNELS", -math.inf))
        self.consent = next_consent(self.consent, cockpit)
