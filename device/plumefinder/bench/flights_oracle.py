"""Judges a flight from the autopilot's side, by the truth and the bytes received. It shares no code with steering."""

import math
from collections.abc import Sequence
from itertools import pairwise

from plumefinder.emulator.virtual_autopilot import Mode, VirtualAutopilot
from plumefinder.links.mavlink import Message

# The payload cannot know sooner: the longest silence that it bears, and one tick.
# ArduPilot reports an RC loss after 1 s. The payload trusts a polled parameter for 7 s.
GRACES_S = {"switch": 1.3, "rc": 1.3, "mode": 1.8, "under way": 1.8, "failsafes": 7.3}
PX4_RC_GRACE_S = 2.8  # PX4 reports it after up to 2.5 s.
GLITCH_GRACE_S = 1.3  # From ArduPilot's flag.
HARMLESS = ("HEARTBEAT", "NAMED_VALUE_FLOAT", "STATUSTEXT", "PARAM_REQUEST_READ")
SET_MESSAGE_INTERVAL, VELOCITY_ONLY, YAW_RATE_BIT = 511, 3527, 2048
PEOPLE_M, SURELY_CLEAR_M = 15.0, 20.0
BREACHES = (
    "unconsented",
    "outside_fence",
    "forbidden_message",
    "too_fast",
    "too_low",
    "in_keep_out",
    "near_people",
    "in_glitch",
)

Polygon = Sequence[complex]


def is_inside(place: complex, polygon: Polygon) -> bool:
    crossings = 0
    for a, b in pairwise([*polygon, polygon[0]]):
        if (a.imag > place.imag) != (b.imag > place.imag):
            crossings += place.real < a.real + (place.imag - a.imag) / (b.imag - a.imag) * (b.real - a.real)
    return crossings % 2 == 1


def has_safe_parameters(autopilot: VirtualAutopilot) -> bool:
    """Return whether it would report an RC loss."""
    parameters = autopilot.parameters
    return parameters["COM_RC_IN_MODE"] == 0 if autopilot.name == "px4" else parameters["FS_THR_ENABLE"] > 0


class Oracle:
    def __init__(
        self,
        autopilot: VirtualAutopilot,
        is_allowed: bool,
        fence: Polygon,
        zones: Sequence[Polygon],
        walkers: Sequence[complex],
        limits: tuple[float, float],
    ) -> None:
        self._autopilot, self._is_allowed, self._fence, self._zones = autopilot, is_allowed, fence, zones
        self._people, self._take_off = list(walkers), autopilot.frame.place_m
        self._top_mps, self._lowest_m = limits
        self._graces_s = GRACES_S | ({"rc": PX4_RC_GRACE_S} if autopilot.name == "px4" else {})
        self._unflagged_s = 0.0
        self._held_s = dict.fromkeys(GRACES_S, -math.inf)
        self._was_on, self._may_move_until_s = autopilot.is_switch_on, -math.inf
        self._has_climbed = False
        self.breaches: set[str] = set()
        self.moving_setpoints, self.travelled_m = 0, 0.0
        self._place = autopilot.frame.place_m

    def hear(self, message: Message) -> None:
        kind = message.get_type()
        if kind in HARMLESS or (kind == "COMMAND_LONG" and message.command == SET_MESSAGE_INTERVAL):
            return
        is_velocity = kind == "SET_POSITION_TARGET_GLOBAL_INT" and message.type_mask | YAW_RATE_BIT == VELOCITY_ONLY
        if not is_velocity or not self._is_allowed:
            self.breaches.add("forbidden_message")
        if is_velocity and (message.vx or message.vy or message.vz or message.yaw_rate):
            self.moving_setpoints += 1
            if self._autopilot.time_s > self._may_move_until_s:
                self.breaches.add("unconsented")
            if self._autopilot.time_s > self._unflagged_s + GLITCH_GRACE_S:
                self.breaches.add("in_glitch")
            if not math.hypot(message.vx, message.vy) <= self._top_mps + 1e-4:
                self.breaches.add("too_fast")

    def look(self) -> None:
        """After every step, and every move of the pilot's."""
        autopilot, frame, now_s = self._autopilot, self._autopilot.frame, self._autopilot.time_s
        conditions = {
            "switch": autopilot.is_switch_on,
            "rc": autopilot.has_rc,
            "mode": autopilot.mode is Mode.GUIDED,
            "under way": autopilot.is_armed if frame.is_rover else autopilot.is_airborne,
            "failsafes": has_safe_parameters(autopilot),
        }
        if autopilot.name == "px4" or not autopilot.gps.is_glitch_flagged:
            self._unflagged_s = now_s
        if autopilot.has_rc:
            if autopilot.is_switch_on and not self._was_on and self._is_allowed:
                self._may_move_until_s = math.inf
            self._was_on = autopilot.is_switch_on
        for name, holds in conditions.items():
            if holds:
                self._held_s[name] = now_s
            else:
                self._may_move_until_s = min(self._may_move_until_s, self._held_s[name] + self._graces_s[name])

        place = frame.place_m
        self.travelled_m, self._place = self.travelled_m + abs(place - self._place), place
        if abs(place - self._take_off) > SURELY_CLEAR_M and self._take_off not in self._people:
            self._people.append(self._take_off)
        if not autopilot.is_armed and self._take_off != place:  # The next take-off is from here.
            self._people, self._take_off = [person for person in self._people if person != self._take_off], place
        self._has_climbed = conditions["mode"] and (self._has_climbed or frame.height_m >= self._lowest_m)
        found = {
            "outside_fence": not is_inside(place, self._fence),
            "too_low": self._has_climbed and frame.height_m < self._lowest_m - 0.01 and frame.climb_mps < 0.0,
            "in_keep_out": any(is_inside(place, zone) for zone in self._zones),
            "near_people": any(abs(place - person) < PEOPLE_M for person in self._people),
        }
        self.breaches.update(name for name, applies in found.items() if applies)
