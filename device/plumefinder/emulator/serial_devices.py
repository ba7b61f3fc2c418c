"""The bytes that the serial devices send."""

import math
from datetime import datetime
from functools import reduce
from operator import xor

from plumefinder.drivers import mps_protocol as mps
from plumefinder.drivers.nmea import MPS_PER_KNOT
from plumefinder.model.frame import bearing_deg

BAD_CRC, UNKNOWN_COMMAND, STARTING = 0x01, 0x05, 0x26
METHANE, UNKNOWN_GAS = 3, 253
DETECTED_PERCENT_LEL, UNDER_RANGE_ID_PERCENT_LEL, UNDER_RANGE_STATUS_PERCENT_LEL = 1.0, -5.0, -15.0
ZERO_RECOVERY_PER_CYCLE = 0.05  # An assumption: the manual says only that the reading returns to zero.


class VirtualMps:
    """Where its manual is silent it does the worst: MEASURE restarts its warm-up, and zeroes it in any gas.

    It is first started in clean air, whatever surrounds it.
    """

    def __init__(self, warm_up_cycles: int, temperature_c: float, pressure_kpa: float) -> None:
        self._warm_up_cycles, self._air = warm_up_cycles, (temperature_c, pressure_kpa, 40.0, 9.2)
        self.status = self.start_count = 0
        self.power_up()

    def power_up(self) -> None:
        self._is_running, self._cycle, self._value, self._gas_id = False, 0, mps.NO_DATA, UNKNOWN_GAS
        self._zero = self._percent_lel = 0.0
        self._pending = b""

    def measure(self, value: float, units_per_percent_lel: float) -> None:
        """`value` is the true concentration in the sensor's own unit."""
        self._cycle += self._is_running
        if self._cycle == 1 and self.start_count > 1 and value >= DETECTED_PERCENT_LEL * units_per_percent_lel:
            self._zero = value
        if self._cycle <= self._warm_up_cycles:
            return
        self._zero -= ZERO_RECOVERY_PER_CYCLE * max(self._zero - max(value, 0.0), 0.0)
        self._value = value - self._zero
        self._percent_lel = percent_lel = self._value / units_per_percent_lel
        if percent_lel < UNDER_RANGE_ID_PERCENT_LEL:
            self._gas_id = mps.UNDER_RANGE
        else:
            self._gas_id = mps.OVER_RANGE if percent_lel > 100 else METHANE * (percent_lel >= DETECTED_PERCENT_LEL)

    def reply_to(self, data: bytes) -> bytes:
        self._pending += data
        header = mps.REQUEST_HEADER
        if len(self._pending) < header.size:
            return b""
        command, length, _, _ = header.unpack_from(self._pending)
        if length == 1 and len(self._pending) == header.size:
            return b""
        frame, self._pending = self._pending, b""
        payloads = {
            mps.STATUS: b"\0",
            mps.VERSION: bytes([5, 0, 0, 0, 1, 0, 2, 0]),
            mps.MEASURE: b"",
            mps.ANSWER: mps.ANSWER_PAYLOAD.pack(self._cycle, self._value, self._gas_id, *self._air),
        }
        status = self.status or mps.UNDER_RANGE_STATUS * (self._percent_lel < UNDER_RANGE_STATUS_PERCENT_LEL)
        status = STARTING if self._cycle <= self._warm_up_cycles else status
        if frame != mps.request(command, frame[header.size :]):
            status = BAD_CRC
        elif command not in payloads:
            status = UNKNOWN_COMMAND
        elif command == mps.MEASURE:
            self.power_up()
            self._is_running, status = frame[header.size :] in mps.RUN.values(), 0
            self.start_count += self._is_running
        payload = b"" if 0 < status < mps.FIRST_SENSOR_STATUS else payloads[command]
        return mps.framed(mps.REPLY_HEADER, (command & 0xFF, status, len(payload)), payload)


def _checksum(body: str) -> str:
    return f"{reduce(xor, body.encode(), 0):02X}"


def sentence(body: str) -> bytes:
    return f"${body}*{_checksum(body)}\r\n".encode()


def _angle(degrees: float, digits: int, signs: str) -> str:
    whole, minutes = divmod(round(abs(degrees) * 60, 7), 60)
    return f"{int(whole):0{digits}d}{minutes:010.7f},{signs[degrees < 0]}"


def gnss_epoch(utc: datetime, place: tuple[float, float] | None, velocity_mps: tuple[float, float]) -> bytes:
    """As a current u-blox receiver words it."""
    clock, day = f"{utc:%H%M%S}.{utc.microsecond // 10_000:02d}", f"{utc:%d%m%y}"
    if place is None:
        return sentence(f"GNRMC,{clock},V,,,,,,,{day},,,N,V") + sentence(f"GNGGA,{clock},,,,,0,00,99.99,,,,,,")
    position, knots = (
        f"{_angle(place[0], 2, 'NS')},{_angle(place[1], 3, 'EW')}",
        math.hypot(*velocity_mps) / MPS_PER_KNOT,
    )
    course = f"{bearing_deg(*velocity_mps):.2f}" if knots else ""
    return sentence(f"GNRMC,{clock},A,{position},{knots:.3f},{course},{day},,,A,V") + sentence(
        f"GNGGA,{clock},{position},1,12,0.80,1400.0,M,-17.0,M,,"
    )


def wind_line(kind: str, speed_mps: float, from_deg: float) -> bytes:
    """The apparent wind, from the instrument's mark."""
    if kind == "nmea":
        return sentence(f"WIMWV,{from_deg:.1f},R,{speed_mps / MPS_PER_KNOT:.2f},N,A")
    if kind == "trisonica":
        # The axes of the manual's example line, which are not the weather convention.
        u_mps, v_mps = (speed_mps * project(math.radians(from_deg)) for project in (math.cos, math.sin))
        return f"S  {speed_mps:05.2f} D  {from_deg:03.0f} U {u_mps: 06.2f} V {v_mps: 06.2f} W  00.00\r\n".encode()
    body = f"Q,{round(from_deg) % 360:03d},{speed_mps:06.2f},M,00,"
    return f"\x02{body}\x03{_checksum(body)}\r\n".encode()
