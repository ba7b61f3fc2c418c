"""The autopilot parameters that decide whether an RC loss is reported, and what follows a setpoint timeout."""

import math
import struct
from abc import ABC, abstractmethod
from enum import Enum
from typing import ClassVar

from plumefinder.links.mavlink import Message, mav

PARAMETER_TIMEOUT_S = 7.0  # Three polls in a row went unanswered, so a change could have been missed.
MAX_RC_TIMEOUT_S = 1.0  # ArduPilot's default. The switch cannot cancel steering while the timeout runs.
MAX_GUIDED_TIMEOUT_S = 5.0  # The top of GUID_TIMEOUT's range. Versions without it take 3 s.
RC_OPTION_IGNORE_RECEIVER_FAILSAFE = 1 << 2
PX4_OFFBOARD_LOSS_POSITION, PX4_OFFBOARD_LOSS_HOLD, PX4_RC_LOSS_HOLD, PX4_RC_ONLY = 0, 5, 1, 0


class FailsafeProblem(Enum):
    """A reason never to steer. `summary` fits one status text after "Steering off: "."""

    NOT_READ = "failsafe settings not read", "Check the wire to the autopilot's RX pin: requests may not reach it."
    RC_FAILSAFE_OFF = (
        "RC failsafe off (FS_THR_ENABLE)",
        "Set FS_THR_ENABLE above 0. At 0, ArduPilot reports a lost RC link as healthy, with the switch frozen.",
    )
    RECEIVER_FAILSAFE_IGNORED = (
        "clear bit 2 of RC_OPTIONS",
        "With it, ArduPilot takes the held values of a receiver that has lost its link for live ones.",
    )
    ARDUPILOT_RC_TIMEOUT = (
        "set RC_FS_TIMEOUT to 1 s or less",
        "Until RC_FS_TIMEOUT expires, a lost RC link is reported as healthy, with the switch frozen.",
    )
    PX4_RC_TIMEOUT = (
        "set COM_RC_LOSS_T to 1 s or less",
        "Until COM_RC_LOSS_T expires, a lost RC link is reported as healthy, with the switch frozen.",
    )
    JOYSTICK_ALLOWED = (
        "set COM_RC_IN_MODE to 0 (RC only)",
        "Otherwise PX4 reports RC as present while a joystick is, even if the switch's link is lost.",
    )
    OFFBOARD_LOSS_ACTION = (
        "set COM_OBL_RC_ACT to 5 (Hold)",
        "The other actions land, fall or drift, perhaps into the gas. Position (0) also needs NAV_RCL_ACT = 1 (Hold), "
        "which replaces it if RC is lost too.",
    )

    def __init__(self, summary: str, remedy: str) -> None:
        self.summary, self.remedy = summary, remedy


class Failsafes(ABC):
    """The latest value of each parameter. A required one that is missing or stale forbids steering."""

    REQUIRED: ClassVar[tuple[str, ...]]
    OPTIONAL: ClassVar[tuple[str, ...]] = ()

    def __init__(self) -> None:
        self.values: dict[str, float] = {}
        self._read_s: dict[str, float] = {}

    @property
    def names(self) -> tuple[str, ...]:
        return self.REQUIRED + self.OPTIONAL

    def update(self, message: Message, now_s: float) -> None:
        """Store a PARAM_VALUE, whether it was requested or broadcast after a change."""
        if message.param_id in self.names and math.isfinite(value := self._decode_value(message)):
            self.values[message.param_id], self._read_s[message.param_id] = value, now_s

    def find_problems(self, now_s: float) -> list[FailsafeProblem]:
        """Return every reason not to steer, most important first."""
        if any(now_s - self._read_s.get(name, -math.inf) > PARAMETER_TIMEOUT_S for name in self.REQUIRED):
            return [FailsafeProblem.NOT_READ]
        return [problem for problem, applies in self._check_values().items() if applies]

    @property
    @abstractmethod
    def setpoint_timeout_s(self) -> float:
        """How long the vehicle follows the last setpoint. Valid only while `find_problems` returns none."""

    @abstractmethod
    def _check_values(self) -> dict[FailsafeProblem, bool]: ...

    def _decode_value(self, message: Message) -> float:
        return float(message.param_value)


class ArduPilotFailsafes(Failsafes):
    """Copter and Rover name these parameters alike."""

    REQUIRED = ("FS_THR_ENABLE", "RC_OPTIONS")
    OPTIONAL = ("RC_FS_TIMEOUT", "GUID_TIMEOUT")  # Fixed in the versions that lack them.

    @property
    def setpoint_timeout_s(self) -> float:
        timeout_s = self.values.get("GUID_TIMEOUT", MAX_GUIDED_TIMEOUT_S)
        return timeout_s if timeout_s >= 0.0 else MAX_GUIDED_TIMEOUT_S

    def _check_values(self) -> dict[FailsafeProblem, bool]:
        values = self.values
        return {
            FailsafeProblem.RC_FAILSAFE_OFF: values["FS_THR_ENABLE"] < 1,
            FailsafeProblem.RECEIVER_FAILSAFE_IGNORED: bool(
                int(values["RC_OPTIONS"]) & RC_OPTION_IGNORE_RECEIVER_FAILSAFE
            ),
            FailsafeProblem.ARDUPILOT_RC_TIMEOUT: values.get("RC_FS_TIMEOUT", 0.0) > MAX_RC_TIMEOUT_S,
        }


class Px4Failsafes(Failsafes):
    REQUIRED = ("COM_OF_LOSS_T", "COM_OBL_RC_ACT", "NAV_RCL_ACT", "COM_RC_LOSS_T", "COM_RC_IN_MODE")

    @property
    def setpoint_timeout_s(self) -> float:
        return max(self.values["COM_OF_LOSS_T"], 0.0)

    def _check_values(self) -> dict[FailsafeProblem, bool]:
        values = self.values
        stops = values["COM_OBL_RC_ACT"] == PX4_OFFBOARD_LOSS_HOLD or (
            values["COM_OBL_RC_ACT"] == PX4_OFFBOARD_LOSS_POSITION and values["NAV_RCL_ACT"] == PX4_RC_LOSS_HOLD
        )
        return {
            FailsafeProblem.OFFBOARD_LOSS_ACTION: not stops,
            FailsafeProblem.JOYSTICK_ALLOWED: values["COM_RC_IN_MODE"] != PX4_RC_ONLY,
            FailsafeProblem.PX4_RC_TIMEOUT: values["COM_RC_LOSS_T"] > MAX_RC_TIMEOUT_S,
        }

    def _decode_value(self, message: Message) -> float:
        if message.param_type == mav.MAV_PARAM_TYPE_INT32:  # PX4 copies the integer's bytes into the float.
            return float(struct.unpack("<i", struct.pack("<f", message.param_value))[0])
        return super()._decode_value(message)
