"""What an autopilot's messages say of its vehicle, and how old each fact is."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import Enum, StrEnum

from plumefinder.drivers.samples import Attitude, Course, Fix, NoFix, Sample, WindFrame, WindSample
from plumefinder.links.failsafes import ArduPilotFailsafes, Failsafes, Px4Failsafes
from plumefinder.links.mavlink import Message, mav
from plumefinder.model.frame import METRES_PER_DEG, Origin, bearing_deg, speed_and_from_deg

LASTS_S = {
    "HEARTBEAT": 1.5,  # PX4 sends one a second, and a lost one could hide a change of mode.
    "RC_CHANNELS": 1.0,
    "SYS_STATUS": 1.0,
    "EXTENDED_SYS_STATE": 1.5,
    "GPS_RAW_INT": 2.5,
    "EKF_STATUS_REPORT": 1.0,
}
POSITION_LASTS_S = 0.7
CLOCK_DRIFT, REBOOT_S = 0.02, 2.0
JUMP_M, UNSEEN_MPS2, JUMP_DOUBTED_S = 3.0, 1.5, 10.0
SWITCH_US, SWITCH_ON_US = range(800, 2201), 1700
UNKNOWN_16 = 65535
FASTEST_WIND_MPS = 100.0
UNIX_US = range(10**15, 10**16)  # From 2001. Anything less counts from boot.
COPTER_TYPES = (
    mav.MAV_TYPE_QUADROTOR,
    mav.MAV_TYPE_COAXIAL,
    mav.MAV_TYPE_HELICOPTER,
    mav.MAV_TYPE_HEXAROTOR,
    mav.MAV_TYPE_OCTOROTOR,
    mav.MAV_TYPE_TRICOPTER,
    mav.MAV_TYPE_DODECAROTOR,
    mav.MAV_TYPE_DECAROTOR,
    mav.MAV_TYPE_GENERIC_MULTIROTOR,
)
ROVER_TYPES = (mav.MAV_TYPE_GROUND_ROVER, mav.MAV_TYPE_SURFACE_BOAT)
PX4_OFFBOARD = 6


class Firmware(StrEnum):
    ARDUPILOT = "ArduPilot"
    PX4 = "PX4"


class Craft(Enum):
    COPTER = "copter"
    ROVER = "rover"
    OTHER = "vehicle"


FIRMWARES = {mav.MAV_AUTOPILOT_ARDUPILOTMEGA: Firmware.ARDUPILOT, mav.MAV_AUTOPILOT_PX4: Firmware.PX4}
GUIDED_MODES = {Craft.COPTER: 4, Craft.ROVER: 15}


@dataclass(frozen=True, slots=True)
class Motion:
    time_s: float  # On our clock, less any time that it spent in a queue.
    latitude: float
    longitude: float
    height_m: float  # Above home.
    velocity_mps: complex  # East + i north.


class Vehicle:
    def __init__(self, system_id: int | None = None) -> None:
        self.system_id, self.component_id = system_id, 0
        self.firmware: Firmware | None = None
        self.craft = Craft.OTHER
        self.failsafes: Failsafes = ArduPilotFailsafes()  # Empty until a heartbeat names the firmware.
        self.heard_s: dict[str, float] = {}
        self.gaps_s: dict[str, float] = {}  # Between the last two of each message.
        self.take_off: tuple[float, float] | None = None  # Latitude and longitude.
        self.error_m: float | None = None
        self.jump_sum_m = 0j  # East + i north. A jump back cancels the jump before it.
        self._latest: dict[str, Message] = {}
        self._mode = 0
        self._motion: Motion | None = None
        self._has_fix = False
        self._take_off_offset_m = 0j  # jump_sum_m when take_off was recorded.
        self._boot_s, self._booted_at_s, self._jumped_s = -math.inf, math.inf, -math.inf
        self._booted_unix_s: float | None = None

    def take(self, message: Message, now_s: float) -> list[Sample]:
        kind, sender = message.get_type(), (message.get_srcSystem(), message.get_srcComponent())
        is_autopilot = kind == "HEARTBEAT" and message.autopilot in FIRMWARES
        if is_autopilot and self.firmware is None and self.system_id in (None, sender[0]):
            (self.system_id, self.component_id), self.firmware = sender, FIRMWARES[message.autopilot]
            self.failsafes = Px4Failsafes() if self.firmware is Firmware.PX4 else ArduPilotFailsafes()
        if self.firmware is None or sender != (self.system_id, self.component_id):
            return []
        self.gaps_s[kind] = now_s - self.heard_s.get(kind, -math.inf)
        self._latest[kind], self.heard_s[kind] = message, now_s
        match kind:
            case "HEARTBEAT":
                is_rover = message.type in ROVER_TYPES and self.firmware is Firmware.ARDUPILOT
                self.craft = Craft.COPTER if message.type in COPTER_TYPES else Craft.ROVER if is_rover else Craft.OTHER
                self._mode = message.custom_mode
                return [] if self.motion(now_s) else [NoFix()]
            case "GLOBAL_POSITION_INT":
                return self._take_position(message, now_s)
            case "ATTITUDE" if math.isfinite(message.yaw + message.roll + message.pitch):
                tilt_rad = math.acos(math.cos(message.roll) * math.cos(message.pitch))
                return [Attitude(math.degrees(message.yaw) % 360, math.degrees(tilt_rad))]
            case "WIND":
                return _wind(message.speed, message.direction)
            case "WIND_COV":
                return _wind(*speed_and_from_deg(message.wind_y, message.wind_x))
            case "SYSTEM_TIME" if message.time_unix_usec in UNIX_US:
                self._booted_unix_s = message.time_unix_usec / 1e6 - message.time_boot_ms / 1e3
            case "HOME_POSITION" if self.take_off is None:  # For a payload that starts in the air.
                self.take_off = _place_of(message.latitude, message.longitude)
            case "PARAM_VALUE":
                self.failsafes.update(message, now_s)
        return []

    def fresh(self, kind: str, now_s: float) -> Message | None:
        return self._latest[kind] if now_s - self.heard_s.get(kind, -math.inf) <= LASTS_S[kind] else None

    @property
    def mode_name(self) -> str:
        """Of the mode in which it follows setpoints."""
        return "OFFBOARD" if self.firmware is Firmware.PX4 else "GUIDED"

    @property
    def is_guided(self) -> bool:
        if self.firmware is Firmware.PX4:
            return (self._mode >> 16) & 0xFF == PX4_OFFBOARD
        return self._mode == GUIDED_MODES.get(self.craft)

    @property
    def is_armed(self) -> bool:
        return "HEARTBEAT" in self._latest and bool(
            self._latest["HEARTBEAT"].base_mode & mav.MAV_MODE_FLAG_SAFETY_ARMED
        )

    def is_under_way(self, now_s: float) -> bool:
        """Airborne, or for a rover, armed."""
        return self.is_armed and (self.craft is Craft.ROVER or self._landed(now_s) == mav.MAV_LANDED_STATE_IN_AIR)

    def switch(self, channel: int, now_s: float) -> bool | None:
        """None without RC. Channels may keep their values after that is lost, so its health counts too."""
        rc, status = self.fresh("RC_CHANNELS", now_s), self.fresh("SYS_STATUS", now_s)
        if rc is None or status is None or rc.chancount < channel:
            return None
        sound = status.onboard_control_sensors_present & status.onboard_control_sensors_health
        pulse_us: int = getattr(rc, f"chan{channel}_raw")
        return (
            pulse_us >= SWITCH_ON_US
            if sound & mav.MAV_SYS_STATUS_SENSOR_RC_RECEIVER and pulse_us in SWITCH_US
            else None
        )

    def motion(self, now_s: float) -> Motion | None:
        """Only if it is good enough to steer by."""
        is_fresh = self._motion and now_s - self._motion.time_s <= POSITION_LASTS_S
        is_trusted = self._has_fix and now_s - self._jumped_s > JUMP_DOUBTED_S and not self.has_gps_glitch
        return self._motion if is_fresh and is_trusted else None

    @property
    def has_gps_glitch(self) -> bool:
        """ArduPilot sets this flag about 9 s before its position jumps. It stands until a report clears it."""
        report = self._latest.get("EKF_STATUS_REPORT")
        return report is not None and bool(report.flags & mav.EKF_GPS_GLITCHING)

    def _landed(self, now_s: float) -> int | None:
        state = self.fresh("EXTENDED_SYS_STATE", now_s)
        return state.landed_state if state else None

    def _take_position(self, message: Message, now_s: float) -> list[Sample]:
        boot_s, gps = message.time_boot_ms / 1e3, self.fresh("GPS_RAW_INT", now_s)
        if boot_s < self._boot_s - REBOOT_S:
            self._boot_s, self._booted_at_s, self._booted_unix_s = -math.inf, math.inf, None
        if boot_s <= self._boot_s:
            return []  # A repeat says nothing of where it is now.
        # The quickest message so far tells when the autopilot booted, and so how late this one is.
        self._booted_at_s = min(now_s - boot_s, self._booted_at_s + CLOCK_DRIFT * (boot_s - self._boot_s))
        self._boot_s, place = boot_s, _place_of(message.lat, message.lon)
        self._has_fix = False
        if place is None or gps is None or gps.fix_type < mav.GPS_FIX_TYPE_3D_FIX:
            return [NoFix()]
        self._has_fix = True
        velocity_mps = complex(message.vy, message.vx) / 100
        motion = Motion(self._booted_at_s + boot_s, *place, message.relative_alt / 1e3, velocity_mps)
        if self._motion and (jump_m := _measure_jump_m(self._motion, motion)):
            self._jumped_s, self.jump_sum_m = now_s, self.jump_sum_m + jump_m
            offset_m = self._take_off_offset_m
            if self.take_off and abs(self.jump_sum_m) <= JUMP_M < abs(offset_m):  # Recorded in a jump that reverted.
                self.take_off = Origin(*self.take_off).to_degrees(-offset_m.real, -offset_m.imag)
                self._take_off_offset_m = 0j
        self._motion, self.error_m = motion, gps.h_acc / 1e3 if 0 < gps.h_acc < 10**7 else None
        if self.has_gps_glitch:
            return [NoFix()]
        if not self.is_armed or (
            self.craft is not Craft.ROVER and self._landed(now_s) == mav.MAV_LANDED_STATE_ON_GROUND
        ):
            self.take_off, self._take_off_offset_m = place, self.jump_sum_m
        unix_s = self._booted_unix_s and self._booted_unix_s + boot_s
        fix = Fix(
            *place,
            time_of_day_s=(unix_s or boot_s) % 86_400,
            utc=datetime.fromtimestamp(unix_s, UTC) if unix_s else None,
            altitude_m=message.alt / 1e3,
            error_m=self.error_m,
            hdop=None if gps.eph in (0, UNKNOWN_16) else gps.eph / 100,
            satellites=None if gps.satellites_visible == 255 else gps.satellites_visible,
            height_m=None if self.craft is Craft.ROVER else motion.height_m,
            shift_m=shift_m if (shift_m := abs(self.jump_sum_m - self._take_off_offset_m)) > JUMP_M else 0.0,
        )
        toward_deg = bearing_deg(velocity_mps.real, velocity_mps.imag) if velocity_mps else None
        return [Course(abs(velocity_mps), toward_deg), fix]


def _place_of(latitude_e7: int, longitude_e7: int) -> tuple[float, float] | None:
    """Without GPS, an autopilot sends zeros."""
    latitude, longitude = latitude_e7 / 1e7, longitude_e7 / 1e7
    return (latitude, longitude) if (latitude or longitude) and abs(latitude) <= 90 and abs(longitude) <= 180 else None


def _measure_jump_m(before: Motion, after: Motion) -> complex:
    """Return the displacement that the reported velocity does not explain, or 0 if it is within tolerance."""
    east_deg = ((after.longitude - before.longitude + 180) % 360 - 180) * math.cos(math.radians(after.latitude))
    moved_m, span_s = METRES_PER_DEG * complex(east_deg, after.latitude - before.latitude), after.time_s - before.time_s
    unexplained_m = moved_m - span_s * (before.velocity_mps + after.velocity_mps) / 2
    return unexplained_m if abs(unexplained_m) > JUMP_M + UNSEEN_MPS2 * span_s**2 else 0j


def _wind(speed_mps: float, from_deg: float) -> list[Sample]:
    """Exactly 0, or NaN, means that there is no estimate."""
    is_estimate = 0.0 < speed_mps < FASTEST_WIND_MPS and math.isfinite(from_deg)
    return [WindSample(speed_mps, from_deg % 360, WindFrame.TRUE)] if is_estimate else []
