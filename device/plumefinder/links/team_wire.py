"""What units and the station say to each other: JSON on `plumefinder/SENDER/KIND/RECEIVER`. See docs/teams.md.

Each unit has its own map origin and clock, so places are latitude and longitude, and times are UTC in Unix seconds.
"""

from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from plumefinder.alarms import Alert
from plumefinder.mission.incident_alarms import AlarmSpan
from plumefinder.model.config import MAX_AREA_SIDE_M, Bearing, Carrier, GasName, KeepOut, Sensor, Wind
from plumefinder.model.errors import InputError
from plumefinder.model.events import Joined, SetArea
from plumefinder.model.frame import Origin
from plumefinder.model.gases import PURE_GAS_PPM
from plumefinder.model.reading import LIMITS, Reading
from plumefinder.model.state import Alarm
from plumefinder.model.state import Status as SearchStatus
from plumefinder.model.tables import Corner, Latitude, Longitude, Number, Whole, within
from plumefinder.model.team import EVERYONE, Kind

ROOT = "plumefinder"
MOST_BYTES = 64_000
MOST_SAMPLES = 100
MOST_FAULTS, MOST_ALARM_CHANGES, MOST_CHARACTERS = 16, 8, 120
MOST_ZONES, MOST_CORNERS = 20, 50
MAX_EPISODES_PER_STATUS = 4
FARTHEST_M = MAX_AREA_SIDE_M

Count = Annotated[Whole, within(0, 2**52)]
Utc = Annotated[Number, within(0.0, 1e10)]
Age = Annotated[Number, within(0.0, 1e8)]
Stream = Annotated[str, Field(pattern=r"^[0-9a-f]{1,32}$")]  # Drawn at each start of a unit's program.
Text = Annotated[str, Field(max_length=MOST_CHARACTERS)]


class Part(BaseModel):
    """Unknown fields are ignored, so that a field can be added without a new version."""

    model_config = ConfigDict(allow_inf_nan=False, frozen=True)


class Profile(Part):
    """What a Finder needs to know to use a unit's readings."""

    kind: Kind
    gas: GasName
    sensor: Sensor = Sensor()
    carrier: Carrier = Carrier()

    def joined(self, unit: str) -> Joined:
        return Joined(unit=unit, sensor=self.sensor, carrier=self.carrier)


class Place(Part):
    utc_s: Utc
    latitude: Latitude
    longitude: Longitude


class Sample(Place):
    """A `Reading` on the wire."""

    ppm: Annotated[Number, within(-PURE_GAS_PPM, PURE_GAS_PPM)] | None = None
    hit: bool | None = None
    height_m: Annotated[Number, within(*LIMITS["height_m"])] | None = None
    wind_speed_mps: Annotated[Number, within(*LIMITS["wind_speed_mps"])] | None = None
    wind_from_deg: Bearing | None = None
    position_error_m: Annotated[Number, within(*LIMITS["position_error_m"])] | None = None
    pressure_kpa: Annotated[Number, within(*LIMITS["pressure_kpa"])] | None = None
    temperature_c: Annotated[Number, within(*LIMITS["temperature_c"])] | None = None

    @model_validator(mode="after")
    def _measures_something(self) -> Self:
        if self.ppm is None and self.hit is None:
            raise ValueError("a sample needs ppm or hit")
        return self

    @classmethod
    def of(cls, reading: Reading, origin: Origin, utc_at_zero_s: float) -> Self:
        latitude, longitude = origin.to_degrees(reading.east_m, reading.north_m)
        measured = {name: getattr(reading, name) for name in MEASURED}
        if reading.ppm is not None:
            measured["ppm"] = min(max(reading.ppm, -PURE_GAS_PPM), PURE_GAS_PPM)
        return cls(utc_s=utc_at_zero_s + reading.time_s, latitude=latitude, longitude=longitude, **measured)


MEASURED = tuple(name for name in Sample.model_fields if name not in Place.model_fields)


class Message(Part):
    KIND: ClassVar[str]
    version: Literal[1] = 1

    def topic(self, sender: str, receiver: str = EVERYONE) -> str:
        return f"{ROOT}/{sender}/{self.KIND}/{receiver}"

    def encoded(self) -> bytes:
        return self.model_dump_json(exclude_none=True).encode()


class Readings(Message):
    """Consecutive readings of one stream. Each reading's identity is its unit, stream and number."""

    KIND = "readings"
    stream: Stream
    first: Count  # The number of samples[0]. A stream counts from 0.
    oldest: Count = 0  # The unit can no longer send those before this.
    profile: Profile
    samples: Annotated[tuple[Sample, ...], Field(min_length=1, max_length=MOST_SAMPLES)]

    @property
    def end(self) -> int:
        return self.first + len(self.samples)

    def following(self, count: int) -> "Readings | None":
        """The part that a receiver with `count` readings needs next. None if it has them all, or lacks earlier ones."""
        start = max(count, min(self.oldest, self.first))
        if not self.first <= start < self.end:
            return None
        return self.model_copy(update={"first": start, "samples": self.samples[start - self.first :]})


class AlarmChange(Part):
    number: Count
    alarm: Alarm
    utc_s: Utc | None = None
    place: Place | None = None
    percent_lel: Number | None = None


class AlarmEpisode(Part):
    """An `AlarmSpan` on the wire. Its times are ages at the status, so a unit without a date can report it."""

    number: Count  # From 0 in each stream.
    alert: Literal["GAS_WARNING", "LOW", "HIGH", "OVER_RANGE"]  # The most urgent so far.
    start_age_s: Age
    peak_age_s: Age
    end_age_s: Age | None = None  # None while it lasts.
    peak_percent_lel: Number | None = None  # Lag-compensated.
    peak_ppm: Number | None = None  # Raw.
    position: Corner | None = None  # At the peak.
    is_bump_test: bool = False
    onset_count: Count = 1  # It rises when gas returns under a latched alarm.

    @classmethod
    def from_span(cls, number: int, span: AlarmSpan, now_s: float) -> Self:
        """Return the wire form of `span` at `now_s`, which is on the same clock."""
        return cls(
            number=number,
            alert=span.alert.name,  # type: ignore[arg-type]
            start_age_s=round(now_s - span.start_s, 3),
            peak_age_s=round(now_s - span.peak_s, 3),
            end_age_s=round(now_s - span.end_s, 3) if span.has_ended else None,
            peak_percent_lel=span.peak_percent_lel,
            peak_ppm=span.peak_ppm,
            position=span.place,
            is_bump_test=span.is_bump_test,
            onset_count=span.onset_count,
        )

    def to_span(self, unit: str, status_utc_s: float) -> AlarmSpan:
        """Return the episode with its times in UTC."""
        return AlarmSpan(
            start_s=status_utc_s - self.start_age_s,
            end_s=status_utc_s - (self.end_age_s or 0.0),
            alert=Alert[self.alert],
            peak_s=status_utc_s - self.peak_age_s,
            peak_ppm=self.peak_ppm,
            peak_percent_lel=self.peak_percent_lel,
            unit=unit,
            place=self.position,
            has_ended=self.end_age_s is not None,
            is_bump_test=self.is_bump_test,
            onset_count=self.onset_count,
        )


class Status(Message):
    """Twice a second, and retained."""

    KIND = "status"
    stream: Stream
    number: Count
    profile: Profile
    utc_s: Utc | None = None  # None until the GPS has given a date.
    place: Place | None = None  # The last good fix, however old.
    height_m: Number | None = None
    alarm: Alarm = Alarm.NONE
    alert: Text = ""  # The banner on its screen, such as "OVER RANGE" or "WARMING UP".
    percent_lel: Number | None = None
    ppm: Number | None = None
    faults: Annotated[dict[Text, Text], Field(max_length=MOST_FAULTS)] = {}
    battery_percent: Annotated[Number, within(0.0, 100.0)] | None = None
    bump_test: Text = ""
    search: SearchStatus | None = None
    # The latest ones, so that an alarm that came and went out of range is still reported.
    alarm_changes: Annotated[tuple[AlarmChange, ...], Field(max_length=MOST_ALARM_CHANGES)] = ()
    # The latest ones, and earlier ones in rotation. None from a sender that reports only alarm_changes.
    alarm_episodes: Annotated[tuple[AlarmEpisode, ...], Field(max_length=MAX_EPISODES_PER_STATUS)] | None = None
    readings: Count = 0  # How many this stream has had.
    search_from: Count = 0  # Those before this belong to an earlier search, so only the station wants them.
    orders: Count = 0  # The number of the orders in force.
    # Whether their area is too far away, so that it has taken only their keep-out zones. 0.1.0 does not send this.
    has_rejected_area: bool | None = None
    is_leaving: bool = False  # Goodbye: it was shut down on purpose.


class Receipt(Message):
    """To one unit: its sender has every reading before `count`. From the station, it means that they are on disk."""

    KIND = "receipt"
    stream: Stream
    count: Count
    wants_more: bool = False


class Box(Part):
    """A search area, as the map draws it."""

    south: Latitude
    west: Longitude
    north: Latitude
    east: Longitude

    def in_frame(self, origin: Origin) -> SetArea:
        """Raises ValueError if it is far from the origin, reversed, or no size that an area can have."""
        (west_m, south_m), (east_m, north_m) = _near(origin, ((self.south, self.west), (self.north, self.east)))
        return SetArea(east_m=(west_m, east_m), north_m=(south_m, north_m))


def _an_area(box: Box) -> Box:
    try:
        box.in_frame(Origin(box.south, box.west))
    except ValueError as error:
        raise ValueError(f"the area is empty, or over {FARTHEST_M / 1000:g} km across. Draw it again.") from error
    return box


Zone = Annotated[tuple[Corner, ...], Field(min_length=3, max_length=MOST_CORNERS)]


class Orders(Message):
    """All that the commander has set, retained. A higher number replaces a lower one, whole."""

    KIND = "orders"
    number: Count = 0
    utc_s: Utc = 0.0  # When the station last repeated them.
    area: Annotated[Box, AfterValidator(_an_area)] | None = None
    wind: Wind | None = None
    keep_out: Annotated[tuple[Zone, ...], Field(max_length=MOST_ZONES)] = ()

    def zones_in_frame(self, origin: Origin) -> tuple[KeepOut, ...]:
        """Without those on the other side of the Earth, which a flat map would fold back on to the site."""
        zones = (metres_of(origin, zone) for zone in self.keep_out if all(_is_this_side(origin, c) for c in zone))
        return tuple(KeepOut(corners_m=tuple(corners_m)) for corners_m in zones)


MESSAGES: dict[str, type[Message]] = {kind.KIND: kind for kind in (Readings, Status, Receipt, Orders)}


def subscriptions(name: str) -> tuple[str, ...]:
    return f"{ROOT}/+/+/{EVERYONE}", f"{ROOT}/+/+/{name}"


def metres_of(origin: Origin, corners: tuple[Corner, ...]) -> list[tuple[float, float]]:
    east_m, north_m = origin.to_metres(*np.array(corners).T)
    return list(zip(east_m.tolist(), north_m.tolist(), strict=True))


def readings_in_frame(unit: str, samples: tuple[Sample, ...], origin: Origin, utc_at_zero_s: float) -> list[Reading]:
    """For a Finder with this origin, whose time 0 is at this UTC. Samples from over 20 km away are left out."""
    corners = tuple((sample.latitude, sample.longitude) for sample in samples)
    return [
        Reading(
            time_s=sample.utc_s - utc_at_zero_s,
            east_m=place_m[0],
            north_m=place_m[1],
            unit=unit,
            **{name: getattr(sample, name) for name in MEASURED},
        )
        for sample, corner, place_m in zip(samples, corners, metres_of(origin, corners) if corners else [], strict=True)
        if _is_near(origin, corner, place_m)
    ]


def _is_this_side(origin: Origin, corner: Corner) -> bool:
    return abs(corner[0] - origin.latitude) < 45.0 and abs((corner[1] - origin.longitude + 180) % 360 - 180) < 90.0


def _is_near(origin: Origin, corner: Corner, place_m: tuple[float, float]) -> bool:
    return _is_this_side(origin, corner) and max(map(abs, place_m)) <= FARTHEST_M


def _near(origin: Origin, corners: tuple[Corner, ...]) -> list[tuple[float, float]]:
    places_m = metres_of(origin, corners)
    if not all(_is_near(origin, *pair) for pair in zip(corners, places_m, strict=True)):
        raise InputError(f"the area is over {FARTHEST_M / 1000:g} km from the site. Draw it around the units.")
    return places_m
