"""Gill's WindSonic, LI-COR's TriSonica, and NMEA anemometers."""

import math
import re
from functools import partial, reduce
from operator import xor
from typing import Any

from plumefinder.drivers.lines import LineParser, Parser
from plumefinder.drivers.nmea import MPS_PER_KNOT, Sentences, number
from plumefinder.drivers.samples import Sample, WindFrame, WindSample
from plumefinder.model.frame import speed_and_from_deg, unit_vector
from plumefinder.model.hardware import Anemometer

DEFAULT_BAUD = {"windsonic": 9600, "trisonica": 115_200, "nmea": 4800}
FASTEST_MPS = 75.0
MPS_PER_UNIT = {"M": 1.0, "N": MPS_PER_KNOT, "K": 1 / 3.6, "P": 0.44704, "S": 0.44704, "F": 0.00508}
GILL_FRAME = re.compile("\x02([ -~]*)\x03([0-9A-Fa-f]{2})$")


def wind_parser(settings: Anemometer) -> Parser:
    if settings.kind == "nmea":
        return NmeaWindParser()
    if settings.kind == "windsonic":
        return LineParser(partial(windsonic_sample, v_toward=settings.v_toward), starts_whole=True)
    return LineParser(trisonica_sample)


def _polar(speed: object, unit: str, from_deg: object, frame: WindFrame = WindFrame.APPARENT) -> WindSample | None:
    per_unit = MPS_PER_UNIT.get(unit)
    value = number(speed, 0, FASTEST_MPS / per_unit) if per_unit else None
    if value is None or per_unit is None:
        return None
    angle_deg = number(from_deg, 0, 360)
    if angle_deg is None:  # In a calm, the direction is left empty.
        return WindSample(0.0, 0.0, frame) if value * per_unit < 0.1 else None
    return WindSample(value * per_unit, angle_deg, frame)


def windsonic_sample(line: str, v_toward: str = "west") -> WindSample | None:
    frame = GILL_FRAME.search(line)
    if not frame or reduce(xor, frame[1].encode(), 0) != int(frame[2], 16):
        return None
    fields = frame[1].split(",")
    if len(fields) < 5 or fields[4] != "00":
        return None
    _, first, second, unit = fields[:4]
    if not first.startswith(("+", "-")):
        return _polar(second, unit, first)
    north, sideways = number(first, -999, 999), number(second, -999, 999)
    if north is None or sideways is None:
        return None
    east = sideways if v_toward == "east" else -sideways
    speed, from_deg = speed_and_from_deg(east, north)
    return _polar(speed, unit, from_deg)


def trisonica_sample(line: str) -> WindSample | None:
    """The tags are configurable and there is no checksum, so each value is range-checked.

    The axes of U and V are a setting (`orientuv`) that no line states, so only D gives the direction.
    """
    words = line.split()
    if len(words) % 2 or not line.isascii():
        return None
    tags = dict(zip(words[::2], words[1::2], strict=True))
    if "S2" in tags or not {"U", "V"} <= tags.keys():
        return _polar(tags.get("S2", tags.get("S")), "M", tags.get("D"))
    u_mps, v_mps = (number(tags[tag], -FASTEST_MPS, FASTEST_MPS) for tag in "UV")  # S includes the vertical wind.
    return None if u_mps is None or v_mps is None else _polar(math.hypot(u_mps, v_mps), "M", tags.get("D"))


class NmeaWindParser:
    def __init__(self) -> None:
        self.sentences = Sentences(("MWV", "MWD"))

    def feed(self, data: bytes) -> list[Sample]:
        return [sample for sentence in self.sentences.feed(data) if (sample := _nmea_sample(sentence))]


def _nmea_sample(sentence: Any) -> WindSample | None:
    if sentence.sentence_type == "MWD":
        from_deg, _, _, _, knots, _, speed_mps, *_ = sentence.data + [""] * 8
        return _polar(speed_mps or knots, "M" if speed_mps else "N", from_deg, WindFrame.TRUE)
    from_deg, reference, speed, unit, status, *_ = sentence.data + [""] * 5
    frame = {"R": WindFrame.APPARENT, "T": WindFrame.BOW}.get(reference)
    return _polar(speed, unit, from_deg, frame) if frame and status in ("A", "00") else None


def true_wind_mps(sample: WindSample, mark_deg: float, carrier_mps: tuple[float, float]) -> tuple[float, float]:
    """The air's velocity east and north, given where the instrument's mark points and how it moves."""
    east, north = unit_vector(sample.from_deg + (0.0 if sample.frame is WindFrame.TRUE else mark_deg))
    own_east_mps, own_north_mps = carrier_mps if sample.frame is WindFrame.APPARENT else (0.0, 0.0)
    return own_east_mps - sample.speed_mps * east, own_north_mps - sample.speed_mps * north
