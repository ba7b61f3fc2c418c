"""The frames of NevadaNano's MPS flammable gas sensor."""

import math
import struct
from binascii import crc_hqx
from dataclasses import dataclass

from plumefinder.drivers.samples import Condition, GasSample

ANSWER, STATUS, VERSION, MEASURE = 0x01, 0x41, 0x42, 0x61
RUN = {"iso": b"\x02", "iec": b"\x22"}
REQUEST_HEADER = struct.Struct("<HHHH")  # command, payload length, 0, CRC
REPLY_HEADER = struct.Struct("<BBHH")  # command, status, payload length, CRC
ANSWER_PAYLOAD = struct.Struct("<ifIffff")  # cycle, value, gas, °C, pressure, relative and absolute humidity
MAX_PAYLOAD_BYTES = 100
FIRST_SENSOR_STATUS = 0x20  # A lower one, other than 0, means that the request was refused.
LINE_ERROR_STATUSES = (0x01, 0x07)  # The request had a bad CRC, or was cut short.
UNDER_RANGE_STATUS = 0x30  # Below -15 %LEL.
NO_DATA = -100.0
MIN_CYCLE = -(2**31)
UNDER_RANGE, OVER_RANGE = 254, 255  # Gas IDs: below -5 %LEL, and above 100 %LEL.
READS_LOW = "reads low: wait for zero in clean air"
KPA_PER_UNIT = {"kpa": 1.0, "hpa": 0.1, "pa": 0.001}

GAS_CLASSES = {1: "hydrogen", 2: "hydrogen mix", 3: "methane", 4: "light gas", 5: "medium gas", 6: "heavy gas"}
DETECTED_GASES = ("methane", "hydrogen", "ethane", "propane", "butane", "pentane")
STATUSES = {
    0x00: (Condition.GOOD, ""),
    0x20: (Condition.FAULT, "analog output fault"),
    0x21: (Condition.FAULT, "internal voltage fault"),
    0x22: (Condition.FAULT, "bad supply: switch off and on"),
    0x23: (Condition.DEGRADED, "outside its climate range"),
    0x24: (Condition.FAULT, "climate sensor dead"),
    0x25: (Condition.FAULT, "processor fault"),
    0x26: (Condition.WARMING, ""),
    0x27: (Condition.WARMING, ""),
    UNDER_RANGE_STATUS: (Condition.FAULT, READS_LOW),
    0x31: (Condition.DEGRADED, "condensation"),
    0x32: (Condition.FAULT, "gas element fault"),
    0x33: (Condition.GAS_WARNING, "gas at start-up"),
    0x34: (Condition.GAS_WARNING, "gas slowly building"),
    0x35: (Condition.DEGRADED, "breath or humidity surge"),
    0x36: (Condition.FAULT, "watchdog reset"),
    0x37: (Condition.FAULT, "watchdog error"),
    0x38: (Condition.FAULT, "converter error"),
}


@dataclass(frozen=True, slots=True)
class Reply:
    command: int
    status: int
    payload: bytes

    @property
    def is_refusal(self) -> bool:
        return 0 < self.status < FIRST_SENSOR_STATUS


def framed(header: struct.Struct, fields: tuple[int, int, int], payload: bytes) -> bytes:
    """The CRC covers the header with its own place zeroed, then the payload."""
    return header.pack(*fields, crc_hqx(header.pack(*fields, 0) + payload, 0xFFFF)) + payload


def request(command: int, payload: bytes = b"") -> bytes:
    return framed(REQUEST_HEADER, (command, len(payload), 0), payload)


class ReplyParser:
    """Finds replies in bytes split anywhere. There is no sync byte, so every offset is tried."""

    def __init__(self) -> None:
        self.buffer = b""

    def feed(self, data: bytes) -> list[Reply]:
        buffer, replies, start, used = self.buffer + data, [], 0, 0
        while start + REPLY_HEADER.size <= len(buffer):
            command, status, length, _ = REPLY_HEADER.unpack_from(buffer, start)
            end = start + REPLY_HEADER.size + length
            # An unfinished candidate is passed over: it may be noise before a whole reply.
            if length <= MAX_PAYLOAD_BYTES and end <= len(buffer):
                payload = buffer[start + REPLY_HEADER.size : end]
                if buffer[start:end] == framed(REPLY_HEADER, (command, status, length), payload):
                    replies.append(Reply(command, status, payload))
                    start = used = end
                    continue
            start += 1
        self.buffer = buffer[used:][-(REPLY_HEADER.size + MAX_PAYLOAD_BYTES) :]
        return replies


def sample_of(reply: Reply, pressure_unit: str = "kpa") -> GasSample:
    if len(reply.payload) != ANSWER_PAYLOAD.size:
        return GasSample(Condition.FAULT, detail="an answer of the wrong length")
    cycle, number, gas_id, temperature_c, pressure, humidity_percent, _ = ANSWER_PAYLOAD.unpack(reply.payload)
    condition, detail = STATUSES.get(reply.status, (Condition.FAULT, f"unknown status 0x{reply.status:02X}"))
    value = number if math.isfinite(number) and number != NO_DATA and condition is not Condition.WARMING else None
    if gas_id == OVER_RANGE:
        condition, value = Condition.OVER_RANGE, None  # The number sent with it is not documented.
    elif gas_id == UNDER_RANGE and condition is Condition.GAS_WARNING:
        detail, value = f"{detail}, reads low", None  # A negative value would show as clean air.
    elif gas_id == UNDER_RANGE and condition in (Condition.GOOD, Condition.DEGRADED):
        condition, detail = Condition.FAULT, READS_LOW
    elif value is None and condition in (Condition.GOOD, Condition.DEGRADED):
        # Firmware 4.0 warms up with a good status and no data.
        is_warming = number == NO_DATA and condition is Condition.GOOD
        condition, detail = (Condition.WARMING, "") if is_warming else (Condition.FAULT, detail or "not a number")
    return GasSample(
        condition,
        value,
        detail,
        cycle,
        GAS_CLASSES.get(gas_id),
        _if_between(temperature_c, -60.0, 90.0),
        _if_between(pressure * KPA_PER_UNIT[pressure_unit], 30.0, 130.0),
        _if_between(humidity_percent, 0.0, 100.0),
        is_under_range=gas_id == UNDER_RANGE or reply.status == UNDER_RANGE_STATUS,
    )


def _if_between(value: float, lowest: float, highest: float) -> float | None:
    return value if lowest <= value <= highest else None
