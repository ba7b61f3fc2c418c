"""An ArduPilot or PX4 autopilot that speaks real MAVLink. docs/flying.md lists the behaviour that it copies."""

import math
import struct
from collections.abc import Callable
from datetime import datetime
from enum import Enum

from plumefinder.emulator.airframes import Airframe
from plumefinder.emulator.faults import JUMP_M, AnyFault, Fault, FlightFault
from plumefinder.emulator.virtual_receivers import GpsEstimate, RcReceiver
from plumefinder.emulator.world import DroneName
from plumefinder.links.mavlink import Codec, Message, boot_ms, mav
from plumefinder.model.frame import Origin, bearing_deg, speed_and_from_deg


class Mode(Enum):
    PILOT = "the sticks, with position hold"
    GUIDED = "setpoints"
    HOLD = "stays put"
    LAND = "lands where it is"
    RETURN = "flies straight home, and lands"


MODE_NUMBERS = {
    "ardupilot": {Mode.PILOT: 5, Mode.GUIDED: 4, Mode.HOLD: 17, Mode.LAND: 9, Mode.RETURN: 6},
    "rover": {Mode.PILOT: 0, Mode.GUIDED: 15, Mode.HOLD: 4, Mode.LAND: 4, Mode.RETURN: 11},
    "px4": {
        Mode.PILOT: 3 << 16,
        Mode.GUIDED: 6 << 16,
        Mode.HOLD: 4 << 16 | 3 << 24,
        Mode.LAND: 4 << 16 | 6 << 24,
        Mode.RETURN: 4 << 16 | 5 << 24,
    },
}
PX4_PERIODS_S = {"GLOBAL_POSITION_INT": 0.2, "ATTITUDE": 0.1, "SYS_STATUS": 1.0, "GPS_RAW_INT": 1.0}
PX4_LOSS_MODES = {3: Mode.RETURN, 4: Mode.LAND, 5: Mode.HOLD}  # By COM_OBL_RC_ACT. Otherwise the pilot has it.
PX4_RC_LOSS_MODES = {1: Mode.HOLD, 2: Mode.RETURN}  # By NAV_RCL_ACT. Otherwise it comes down.
ROVER_PARAMETERS: dict[str, float] = {"FS_THR_ENABLE": 1, "RC_OPTIONS": 32, "RC_FS_TIMEOUT": 1.0}
PARAMETERS: dict[DroneName, dict[str, float]] = {
    "ardupilot": ROVER_PARAMETERS | {"GUID_TIMEOUT": 3.0},
    "rover": ROVER_PARAMETERS,
    # Set up as docs/flying.md says: PX4's defaults are COM_OBL_RC_ACT = 0 and COM_RC_IN_MODE = 3.
    "px4": {"COM_OF_LOSS_T": 1.0, "COM_OBL_RC_ACT": 5, "NAV_RCL_ACT": 2, "COM_RC_LOSS_T": 0.5, "COM_RC_IN_MODE": 0},
}
PX4_INTEGER_PARAMETERS = ("COM_OBL_RC_ACT", "NAV_RCL_ACT", "COM_RC_IN_MODE")
EKF_HEALTHY_FLAGS, EKF_GLITCH_FLAG = 0x033F, 0x8000
PX4_STREAM_GAP_S, PX4_STREAM_FOR_S = 0.5, 1.0
IGNORES_POSITION, IGNORES_VELOCITY, IGNORES_YAW_RATE = 0b111, 0b111000, 2048
LANDING_MPS, RETURN_MPS, AIRBORNE_M = 0.7, 5.0, 0.5
GROUND_M, CHANNELS = 1400.0, 16


class VirtualAutopilot:
    """Its attributes are the pilot's controls and the truth. `faults` is shared with whoever injects them."""

    def __init__(
        self,
        name: DroneName,
        origin: Origin,
        start_m: complex,
        faults: set[AnyFault],
        booted: datetime,
        channel: int = 7,
    ) -> None:
        self.name, self._origin, self._faults, self._booted, self._channel = name, origin, faults, booted, channel
        self.frame = Airframe(start_m, is_rover=name == "rover")
        self.parameters = dict(PARAMETERS[name])
        self.rc, self.gps = RcReceiver(name == "px4", self.parameters), GpsEstimate()
        self.time_s, self.mode = 0.0, Mode.PILOT
        self.is_armed = self.is_switch_on = False
        self.sticks_mps = (0j, 0.0)
        self.fix_error_m, self.accuracy_m = 0j, 1.5
        self.wind_mps: complex | None = None  # Its estimate.
        self.on_message: Callable[[Message], None] = lambda _: None
        self._codec = Codec(1, mav.MAV_COMP_ID_AUTOPILOT1)
        self._home: tuple[int, int] | None = None
        self._setpoint_mps, self._setpoint_s, self._stream_since_s = (0j, 0.0), -math.inf, math.inf
        self._home_m = start_m
        self._frozen: tuple[int, ...] | None = None
        self._senders = {
            "HEARTBEAT": self._heartbeat,
            "GLOBAL_POSITION_INT": self._position,
            "GPS_RAW_INT": self._gps,
            "ATTITUDE": self._attitude,
            "RC_CHANNELS": self._channels,
            "SYS_STATUS": self._status,
            "EXTENDED_SYS_STATE": self._landed_state,
            "SYSTEM_TIME": self._time,
            "HOME_POSITION": self._home_position,
            "WIND_COV" if name == "px4" else "WIND": self._wind,
        }
        if name != "px4":
            self._senders["EKF_STATUS_REPORT"] = self._send_ekf_status
        self.forget_rates()

    @property
    def is_airborne(self) -> bool:
        return self.is_armed and self.frame.height_m > AIRBORNE_M

    @property
    def has_rc(self) -> bool:
        return FlightFault.RC_LOSS not in self._faults

    def forget_rates(self) -> None:
        """As after a reboot. A spare ArduPilot port sends only heartbeats until asked."""
        self._periods_s = {"HEARTBEAT": 1.0} | (PX4_PERIODS_S if self.name == "px4" else {})
        self._due_s: dict[str, float] = {}

    def arm(self) -> None:
        self.is_armed, self._home, self._home_m = True, self._fix_e7(), self.frame.place_m

    def set_parameter(self, name: str, value: float) -> None:
        """As a ground station would. The new value is broadcast on every link."""
        self.parameters[name] = value
        self._parameter(name)

    def choose(self, mode: Mode) -> bool:
        """PX4 refuses OFFBOARD unless setpoints have been flowing."""
        is_flowing = self._stream_since_s + PX4_STREAM_FOR_S <= self.time_s <= self._setpoint_s + PX4_STREAM_GAP_S
        if mode is Mode.GUIDED and self.name == "px4" and not is_flowing:
            return False
        if mode is not self.mode:
            self.mode = mode
            if self.name != "px4":
                self._setpoint_mps = (0j, 0.0)
                self._heartbeat()
        return True

    def receive(self, data: bytes) -> None:
        if self._faults & {FlightFault.LINK_LOSS, FlightFault.UPLINK_LOSS}:
            return
        for message in self._codec.decode(data):
            self.on_message(message)
            if getattr(message, "target_system", 1) not in (0, 1):
                continue
            match message.get_type():
                case "SET_POSITION_TARGET_GLOBAL_INT":
                    self._take_setpoint(message)
                case "COMMAND_LONG":
                    self._take_command(message)
                case "PARAM_REQUEST_READ" if message.param_id in self.parameters:
                    self._parameter(message.param_id)

    def advance(self, step_s: float) -> bytes:
        """Move, and give what it sends meanwhile."""
        self.time_s += step_s
        self.rc.update(self.time_s, self.has_rc, self.is_switch_on)
        has_signal = not self._faults & {Fault.NO_FIX, Fault.GPS_CABLE}
        self.gps.update(self.time_s, has_signal, FlightFault.GPS_GLITCH in self._faults)
        self.frame.advance(*self._wanted_mps(), step_s)
        if self.mode is Mode.LAND and self.frame.height_m == 0.0:
            self.is_armed = False
        for kind, period_s in self._periods_s.items():
            if self.time_s >= (due_s := self._due_s.get(kind, self.time_s)) - 1e-6:
                self._due_s[kind] = max(due_s + period_s, self.time_s)
                self._senders[kind]()
        said = self._codec.take_bytes()
        return b"" if self._faults & {FlightFault.LINK_LOSS, FlightFault.DOWNLINK_LOSS} else said

    def _wanted_mps(self) -> tuple[complex, float]:
        lapse_s = self.parameters.get("COM_OF_LOSS_T", self.parameters.get("GUID_TIMEOUT", 3.0))
        if self.mode is Mode.GUIDED and self.time_s - self._setpoint_s > lapse_s:
            self._setpoint_mps = (0j, 0.0)
            if self.name == "px4":
                action = int(self.parameters["COM_OBL_RC_ACT"])
                mode = PX4_LOSS_MODES.get(action, Mode.PILOT)
                if mode is Mode.PILOT and self.rc.is_in_failsafe:
                    mode = PX4_RC_LOSS_MODES.get(int(self.parameters["NAV_RCL_ACT"]), Mode.LAND)
                self.choose(mode)
                self.is_armed &= action < 6
        if self.mode is Mode.RETURN and self.is_armed:
            if abs(to_home_m := self._home_m - self.frame.place_m) > 1.0:
                return to_home_m * min(RETURN_MPS / abs(to_home_m), 0.3), 0.0
            self.choose(Mode.LAND)
        if not self.is_armed or self.mode is Mode.LAND:
            return 0j, -LANDING_MPS * (self.frame.height_m > 0.0)
        if self.mode is Mode.GUIDED and (self.is_airborne or self.name == "rover"):
            return self._setpoint_mps
        return self.sticks_mps if self.mode is Mode.PILOT and self.has_rc else (0j, 0.0)

    def _take_setpoint(self, message: Message) -> None:
        mask = message.type_mask
        if mask & IGNORES_VELOCITY or mask & IGNORES_POSITION != IGNORES_POSITION:
            return  # Only velocities are simulated.
        if self.name != "px4" and self.mode is not Mode.GUIDED:
            return
        if self.time_s - self._setpoint_s > PX4_STREAM_GAP_S:
            self._stream_since_s = self.time_s
        self._setpoint_mps, self._setpoint_s = (complex(message.vy, message.vx), -message.vz), self.time_s
        if self.name == "rover" and not self._setpoint_mps[0] and mask & IGNORES_YAW_RATE:
            self._setpoint_mps = (1e-9j, 0.0)  # It steers for atan2(0, 0), which is north.

    def _take_command(self, message: Message) -> None:
        result = mav.MAV_RESULT_UNSUPPORTED
        if message.command == mav.MAV_CMD_SET_MESSAGE_INTERVAL:
            kind = getattr(mav.mavlink_map.get(int(message.param1)), "msgname", None)
            result = mav.MAV_RESULT_FAILED
            if kind in self._senders and kind != "HEARTBEAT" and message.param2 > 0:
                self._periods_s[kind], result = message.param2 / 1e6, mav.MAV_RESULT_ACCEPTED
        self._codec.say.command_ack_send(message.command, result)

    def _parameter(self, name: str) -> None:
        value, kind = self.parameters[name], mav.MAV_PARAM_TYPE_REAL32
        if name in PX4_INTEGER_PARAMETERS:
            (value,), kind = struct.unpack("<f", struct.pack("<i", int(value))), mav.MAV_PARAM_TYPE_INT32
        self._codec.say.param_value_send(name.encode(), value, kind, len(self.parameters), 65535)

    def _fix_e7(self) -> tuple[int, int]:
        fix_m = self.frame.place_m + self.fix_error_m + self.gps.offset_m + JUMP_M * (Fault.GPS_JUMP in self._faults)
        latitude, longitude = self._origin.to_degrees(fix_m.real, fix_m.imag)
        return round(latitude * 1e7), round(longitude * 1e7)

    @property
    def heading_deg(self) -> float:
        return bearing_deg(self.frame.facing.real, self.frame.facing.imag)

    def _heartbeat(self) -> None:
        self._codec.say.heartbeat_send(
            mav.MAV_TYPE_GROUND_ROVER if self.name == "rover" else mav.MAV_TYPE_QUADROTOR,
            mav.MAV_AUTOPILOT_PX4 if self.name == "px4" else mav.MAV_AUTOPILOT_ARDUPILOTMEGA,
            mav.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED | mav.MAV_MODE_FLAG_SAFETY_ARMED * self.is_armed,
            MODE_NUMBERS[self.name][self.mode],
            mav.MAV_STATE_ACTIVE if self.is_armed else mav.MAV_STATE_STANDBY,
        )

    def _position(self) -> None:
        frame = self.frame
        if FlightFault.STALE_POSITION not in self._faults or self._frozen is None:
            self._frozen = (
                boot_ms(self.time_s),
                *(self._fix_e7() if self.gps.has_position else (0, 0)),
                *(round(1000 * metres) for metres in (GROUND_M + frame.height_m, frame.height_m)),
                *(round(100 * mps) for mps in (frame.velocity_mps.imag, frame.velocity_mps.real, -frame.climb_mps)),
                round(100 * self.heading_deg) % 36_000,
            )
        self._codec.say.global_position_int_send(*self._frozen)

    def _gps(self) -> None:
        place = self._frozen[1:4] if self._frozen else (0, 0, 0)
        fix_type, dop, satellites = (3, 80, 14) if self.gps.has_fix else (1, 65535, 0)
        self._codec.say.gps_raw_int_send(
            round(1e6 * self.time_s),
            fix_type,
            *place,
            dop,
            dop,
            65535,
            65535,
            satellites,
            0,
            round(1e3 * self.accuracy_m),
        )

    def _attitude(self) -> None:
        yaw_rad = math.radians(math.remainder(self.heading_deg, 360))
        self._codec.say.attitude_send(boot_ms(self.time_s), 0.0, 0.0, yaw_rad, 0.0, 0.0, 0.0)

    def _channels(self) -> None:
        """Without RC, ArduPilot repeats the last values, as does PX4 with a CRSF receiver."""
        pulses_us = [1500] * CHANNELS + [65535] * 2
        pulses_us[self._channel - 1] = 2000 if self.rc.is_switch_on else 1000
        self._codec.say.rc_channels_send(boot_ms(self.time_s), CHANNELS, *pulses_us, 255)

    def _status(self) -> None:
        rc = mav.MAV_SYS_STATUS_SENSOR_RC_RECEIVER
        reported = rc * self.rc.is_reported_healthy
        present, health = (reported, rc) if self.name == "px4" else (rc, reported)
        self._codec.say.sys_status_send(present, present, health, 300, 16_000, -1, -1, 0, 0, 0, 0, 0, 0)

    def _send_ekf_status(self) -> None:
        flags = EKF_HEALTHY_FLAGS | EKF_GLITCH_FLAG * self.gps.is_glitch_flagged
        self._codec.say.ekf_status_report_send(flags, 0.0, 0.0, 0.0, 0.0, 0.0)

    def _landed_state(self) -> None:
        state = mav.MAV_LANDED_STATE_IN_AIR if self.is_airborne else mav.MAV_LANDED_STATE_ON_GROUND
        self._codec.say.extended_sys_state_send(0, state)

    def _time(self) -> None:
        self._codec.say.system_time_send(round(1e6 * (self._booted.timestamp() + self.time_s)), boot_ms(self.time_s))

    def _home_position(self) -> None:
        if self._home:
            self._codec.say.home_position_send(*self._home, round(1000 * GROUND_M), 0, 0, 0, [1, 0, 0, 0], 0, 0, 0)

    def _wind(self) -> None:
        """Without an estimate, ArduCopter sends 0 m/s from 180°, and the others send nothing."""
        if (wind_mps := self.wind_mps) is None:
            if self.name == "ardupilot":
                self._codec.say.wind_send(-180.0, 0.0, 0.0)
            return
        if self.name == "px4":
            self._codec.say.wind_cov_send(
                round(1e6 * self.time_s), wind_mps.imag, wind_mps.real, 0, 0.1, 0, GROUND_M, 0, 0
            )
        else:
            speed_mps, from_deg = speed_and_from_deg(wind_mps.real, wind_mps.imag)
            self._codec.say.wind_send(math.remainder(from_deg, 360), speed_mps, 0.0)
