"""What drivers deliver. The unit stamps each on its own monotonic clock, unless it comes too fast for that."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from plumefinder.model.arrays import Floats, Integers


class DeviceError(Exception):
    """The device answered, but wrongly. The message is for the operator."""


class Condition(StrEnum):
    GOOD = "good"
    DEGRADED = "degraded"  # There is a value, good enough to alarm on but not to search by.
    OVER_RANGE = "over_range"
    WARMING = "warming"
    GAS_WARNING = "gas_warning"  # The sensor suspects gas that it cannot measure.
    FAULT = "fault"


@dataclass(frozen=True, slots=True)
class GasSample:
    condition: Condition
    value: float | None = None  # In the sensor's own unit.
    detail: str = ""
    cycle: int | None = None
    gas_class: str | None = None
    temperature_c: float | None = None
    pressure_kpa: float | None = None
    humidity_percent: float | None = None
    is_under_range: bool = False  # The sensor's zero is too low, so it reads later gas too low.


@dataclass(frozen=True, slots=True)
class Fix:
    latitude: float
    longitude: float
    time_of_day_s: float  # UTC.
    utc: datetime | None = None
    altitude_m: float | None = None
    error_m: float | None = None
    hdop: float | None = None
    satellites: int | None = None
    height_m: float | None = None  # Above where it took off, if it flies.
    shift_m: float = 0.0  # How far a jump that has not reverted has moved it.


@dataclass(frozen=True, slots=True)
class Attitude:
    heading_deg: float  # From true north.
    tilt_deg: float


@dataclass(frozen=True, slots=True)
class Course:
    speed_mps: float
    toward_deg: float | None


@dataclass(frozen=True, slots=True)
class NoFix:
    """The receiver is alive, but does not know where it is."""


@dataclass(frozen=True, slots=True)
class Field:
    """Along the unit's forward, left and up."""

    acceleration_g: tuple[float, float, float]
    magnetic_ut: tuple[float, float, float]


@dataclass(frozen=True, slots=True)
class Voltage:
    volts: float


class WindFrame(StrEnum):
    APPARENT = "apparent"  # From the instrument's mark, with the carrier's motion in it.
    BOW = "bow"  # From the mark, with the motion removed.
    TRUE = "true"


@dataclass(frozen=True, slots=True)
class WindSample:
    speed_mps: float
    from_deg: float
    frame: WindFrame = WindFrame.APPARENT


@dataclass(frozen=True, slots=True, eq=False)
class AntennaBlock:
    times_s: Floats  # On the loop's clock.
    counts: Integers  # int16 [sample, channel]
    missed: int  # Samples that were due since the last block, and not taken.


Sample = AntennaBlock | GasSample | Fix | Attitude | Course | NoFix | Field | Voltage | WindSample
