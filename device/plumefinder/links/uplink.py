"""All that the payload can say to an autopilot. There is no way here to arm, change mode or send a position."""

import math
from enum import IntEnum

from plumefinder.links.mavlink import Codec, boot_ms, mav
from plumefinder.links.status_text import split_status_text
from plumefinder.links.vehicle import Craft, Firmware, Vehicle

PERIODS_S = {
    "GLOBAL_POSITION_INT": 0.2,
    "ATTITUDE": 0.2,
    "RC_CHANNELS": 0.2,
    "SYS_STATUS": 0.2,
    "GPS_RAW_INT": 0.5,
    "EXTENDED_SYS_STATE": 0.5,
    "SYSTEM_TIME": 2.0,
    "HOME_POSITION": 2.0,
}
OWN_PERIODS_S = {Firmware.ARDUPILOT: {"EKF_STATUS_REPORT": 0.2, "WIND": 0.25}, Firmware.PX4: {"WIND_COV": 0.25}}
OPTIONAL_MESSAGES = ("WIND", "WIND_COV")  # They may never come, so they are requested less often.
HEARTBEAT_S, ASK_EVERY_S, OPTIONAL_REQUEST_PERIOD_S = 1.0, 2.0, 20.0
LATE_PERIODS = 2.0
VELOCITY_MASK = 3527
STANDSTILL_MASK = 1479  # With a turn rate of 0: a rover takes a bare zero velocity as "face north".
LARGEST_VALUE, MAX_TEXT_ID = 1e38, 65535


class Severity(IntEnum):
    CRITICAL = 2
    WARNING = 4
    NOTICE = 5
    INFO = 6


class Uplink:
    def __init__(self, vehicle: Vehicle) -> None:
        self.codec, self._vehicle = Codec(1, mav.MAV_COMP_ID_ONBOARD_COMPUTER), vehicle
        self._say = self.codec.say
        self._beat_s = self._asked_s = self._optional_asked_s = -math.inf
        self._text_id = 0

    def keep_in_touch(self, now_s: float) -> None:
        """A heartbeat, a poll of the failsafe parameters, and requests for messages that come too seldom."""
        vehicle, say = self._vehicle, self._say
        say.srcSystem = vehicle.system_id or 1
        if now_s - self._beat_s >= 0.99 * HEARTBEAT_S:
            self._beat_s = now_s
            say.heartbeat_send(mav.MAV_TYPE_ONBOARD_CONTROLLER, mav.MAV_AUTOPILOT_INVALID, 0, 0, mav.MAV_STATE_ACTIVE)
        if vehicle.firmware is None or now_s - self._asked_s < ASK_EVERY_S:
            return
        self._asked_s, target = now_s, (vehicle.system_id, vehicle.component_id)
        is_round = now_s - self._optional_asked_s >= OPTIONAL_REQUEST_PERIOD_S
        for kind, period_s in (PERIODS_S | OWN_PERIODS_S[vehicle.firmware]).items():
            gap_s = max(now_s - vehicle.heard_s.get(kind, -math.inf), vehicle.gaps_s.get(kind, 0.0))
            if gap_s > LATE_PERIODS * period_s and (kind not in OPTIONAL_MESSAGES or is_round):
                number = getattr(mav, f"MAVLINK_MSG_ID_{kind}")
                say.command_long_send(
                    *target, mav.MAV_CMD_SET_MESSAGE_INTERVAL, 0, number, 1e6 * period_s, 0, 0, 0, 0, 0
                )
        for name in vehicle.failsafes.names:  # The broadcast of a change can be lost.
            say.param_request_read_send(*target, name.encode(), -1)
        if is_round:
            self._optional_asked_s = now_s

    def velocity(self, now_s: float, level_mps: complex, climb_mps: float) -> None:
        vehicle = self._vehicle
        mask = STANDSTILL_MASK if vehicle.craft is Craft.ROVER and not level_mps else VELOCITY_MASK
        self._say.set_position_target_global_int_send(
            *(boot_ms(now_s), vehicle.system_id, vehicle.component_id, mav.MAV_FRAME_GLOBAL_RELATIVE_ALT_INT, mask),
            *(0, 0, 0.0),
            *(level_mps.imag, level_mps.real, -climb_mps),
            *(0.0, 0.0, 0.0, 0.0, 0.0),
        )

    def value(self, now_s: float, name: str, value: float) -> None:
        self._say.named_value_float_send(boot_ms(now_s), name.encode(), min(max(value, -LARGEST_VALUE), LARGEST_VALUE))

    def text(self, severity: Severity, text: str) -> None:
        for chunks in split_status_text(text):
            self._text_id = self._text_id % MAX_TEXT_ID + 1
            for index, chunk in enumerate(chunks):
                self._say.statustext_send(severity, chunk, self._text_id if len(chunks) > 1 else 0, index)
