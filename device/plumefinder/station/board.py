"""What the page shows of one mission: units, tracks, alarms and orders. docs/station.md describes the messages."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import lru_cache

from plumefinder.alarms import Alert
from plumefinder.links.team_roster import MOST_MEMBERS
from plumefinder.links.team_wire import Place, Profile, Readings, Sample, Status, readings_in_frame
from plumefinder.mission.incident_alarms import ALARMS, AlarmSpan, LatLon
from plumefinder.mission.incident_station import Contact
from plumefinder.mission.log_format import Content, Entry
from plumefinder.model.config import Config
from plumefinder.model.frame import Origin
from plumefinder.model.gases import GASES
from plumefinder.model.plain_text import printable
from plumefinder.model.state import Alarm
from plumefinder.station.feed import Feed, under_orders
from plumefinder.station.history import History
from plumefinder.station.order_summary import OrderSummary
from plumefinder.station.record import MissionRecord, get_position
from plumefinder.station.store import Mission
from plumefinder.station.track import Point, Track, point_of

STALE_AFTER_S = 5.0  # The catalogue sensor reads every 2 s.
STATUS_LEADS_S = 2.5  # Further ahead of the readings, the status has the better place or gas value.
BACKGROUND_NOISES = 3.0
FEW_BEHIND = 20
MAX_ENDED_ALARMS = 100  # On the page. The store and the report have them all.


@dataclass(slots=True)
class UnitRow:
    profile: Profile
    status: Status | None = None
    track: Track = field(default_factory=Track)
    level: float | None = None
    read_s: float | None = None
    place: Place | None = None
    has_only_hits: bool = False


class Board:
    def __init__(self, history: History, record: MissionRecord, now_s: float) -> None:
        """Blocks for a moment. The tracks are slow to read, so they come later, through `restore`."""
        self.mission, self.readings, self.config = history.mission, history.count, history.config
        self.record = record
        first = history.first() if history.count else None
        self.feed = Feed(self.config, first) if first else None
        opening_orders = history.store.orders_given(self.mission.id)[:1]
        self._inherited_zones = {
            zone for orders in opening_orders if orders.utc_s == self.mission.began_utc_s for zone in orders.keep_out
        }
        self._first_unit_origin: Origin | None = None
        self.units: dict[str, UnitRow] = {}
        self.follow(self.mission)
        for name, unit in record.units.items():
            self.take_status(name, unit.status, now_s)

    @property
    def origin(self) -> Origin | None:
        """The mission's origin, which orders need. Without [site], the first reading settles it."""
        return self.feed.origin if self.feed else Origin.of(self.config.site)

    @property
    def map_origin(self) -> Origin | None:
        """Until `origin` is settled, a unit's position stands in for it, so that an alarm is always on the map."""
        return self.origin or self._first_unit_origin

    def follow(self, mission: Mission) -> None:
        self.mission, config = mission, self.feed.config if self.feed else self.config
        self.told = under_orders(config, mission.orders, self.map_origin)
        self._order_summary = OrderSummary(mission.orders, config, self.told, self._inherited_zones)

    def restore(self, tracks: Mapping[str, Sequence[Point]], exclusion_causes: Mapping[str, str]) -> None:
        if self.feed:
            self.feed.left_out = {**exclusion_causes, **self.feed.left_out}
        for name, points in tracks.items():
            if points and (row := self._row(name, Profile(kind="walker", gas=self.told.gas))):
                row.track.merge(points)
                utc_s, east_m, north_m, _ = points[-1]
                if self.origin and (row.place is None or utc_s > row.place.utc_s):
                    latitude, longitude = self.origin.to_degrees(east_m, north_m)
                    row.place = Place(utc_s=utc_s, latitude=latitude, longitude=longitude)
                row.has_only_hits |= bool(self.feed and self.feed.has_only_hits)
                if row.read_s is None:
                    row.read_s, row.level = points[-1][0], points[-1][3]

    def take_readings(self, name: str, delivered: Readings, now_s: float) -> list[Entry]:
        """Returns what the Finder should have of them."""
        if self.feed is None:
            self.feed = Feed(self.config, delivered)
            self.follow(self.mission)
        self.readings += len(delivered.samples)
        placed, last = self.feed.placed(name, delivered), delivered.samples[-1]
        if row := self._row(name, delivered.profile):
            for reading in placed:
                row.track.add(point_of(reading, min(self.feed.zero_utc_s + reading.time_s, now_s + STALE_AFTER_S)))
            if last.utc_s >= (row.read_s or -math.inf):  # A backlog is not the present.
                row.has_only_hits, row.read_s = last.ppm is None, min(last.utc_s, now_s)
                row.level = float(bool(last.hit)) if last.ppm is None else last.ppm
                row.place = last
        return self.feed.entries(name, delivered.profile, placed, now_s)

    def take_status(self, name: str, status: Status, now_s: float) -> None:
        if not (row := self._row(name, status.profile)):
            return
        row.status, row.profile, status_s = status, status.profile, min(self.record.units[name].received_s, now_s)
        # A unit without a fix sends no readings, nor does one without a gas value.
        if status.ppm is not None and not row.has_only_hits and status_s > (row.read_s or 0.0) + STATUS_LEADS_S:
            row.level, row.read_s = status.ppm, status_s
        place, placed_s = status.place, row.place.utc_s if row.place else 0.0
        if place and place.utc_s > placed_s + STATUS_LEADS_S:
            row.place = place
        if place and self.map_origin is None:
            self._first_unit_origin = Origin(place.latitude, place.longitude)
            self.follow(self.mission)

    def mission_view(self, is_past: bool, tiles_url: str | None) -> Content:
        config: Config = self.told
        lel_ppm = GASES[config.gas].lel_ppm
        percents = {"low": config.alarms.low_percent_lel, "high": config.alarms.high_percent_lel}
        return {
            **mission_heading(self.mission, is_past),
            "origin": self.map_origin and asdict(self.map_origin),
            "accepts_orders": self.origin is not None and not is_past,
            "gas": config.gas.replace("_", " "),
            "alarms_ppm": {name: percent * lel_ppm / 100 for name, percent in percents.items()} if lel_ppm else {},
            "tiles_url": tiles_url,
        }

    def orders_view(self) -> Content:
        return self._order_summary.view

    def build_alarms_view(self) -> list[Content]:
        """Return the active alarms and the last MAX_ENDED_ALARMS ended ones, in order of start."""
        spans = self.record.list_alarms()
        omitted_indices = set([index for index, span in enumerate(spans) if span.has_ended][:-MAX_ENDED_ALARMS])
        return [self._build_alarm_view(span) for index, span in enumerate(spans) if index not in omitted_indices]

    def _build_alarm_view(self, span: AlarmSpan) -> Content:
        return {
            "unit": span.unit,
            "level": _get_level(span),
            "text": span.alert.value.text,
            "start_s": span.start_s,
            "end_s": span.end_s if span.has_ended else None,
            "percent_lel": span.peak_percent_lel,
            "is_over_range": span.alert is Alert.OVER_RANGE,
            "is_bump_test": span.is_bump_test,
            "position": span.place,
            "position_m": _convert_to_metres(self.map_origin, span.place),
            "onset_count": span.onset_count,
            "is_from_earlier_mission": span.is_from_earlier_mission,
        }

    def unit_view(self, name: str, is_connected: bool, behind: int = 0) -> Content:
        row, unit = self.units[name], self.record.units.get(name)
        position = get_position(row.place)
        active = self.record.find_active_alarms(name).values()
        gas, noise_ppm = GASES[row.profile.gas], row.profile.sensor.noise_ppm or 0.0
        return {
            "name": name,
            "kind": row.profile.kind,
            "is_connected": is_connected,
            "contact": unit and unit.contact,
            "last_contact_s": unit.received_s if unit and unit.contact is not Contact.CONNECTED else None,
            "position": position,
            "place_m": _convert_to_metres(self.map_origin, position),
            "placed_s": row.place and row.place.utc_s,
            "level": row.level,
            "read_s": row.read_s,
            "stale_after_s": STALE_AFTER_S,
            "has_only_hits": row.has_only_hits,
            "lel_ppm": gas.lel_ppm,
            "floor_ppm": row.profile.sensor.floor_ppm,
            "background_ppm": 0.0 if row.has_only_hits else gas.ambient_ppm + max(BACKGROUND_NOISES * noise_ppm, 1.0),
            "alarm": next(map(_get_level, active), Alarm.NONE),
            "facts": self._facts(row, behind, unit is not None and unit.contact is Contact.DISMISSED),
            "faults": [printable(fault) for fault in self._faults(name, row)],
        }

    def _row(self, name: str, profile: Profile) -> UnitRow | None:
        if name not in self.units and len(self.units) < MOST_MEMBERS:
            self.units[name] = UnitRow(profile)
        return self.units.get(name)

    def _facts(self, row: UnitRow, behind: int, is_dismissed: bool) -> list[str]:
        facts: list[str] = [row.profile.kind]
        if (status := row.status) is None:
            return facts
        if row.profile.kind == "drone" and status.height_m is not None:
            facts.append(f"{status.height_m:.0f} m up")
        if status.battery_percent is not None:
            facts.append(f"battery {status.battery_percent:.0f}%")
        if status.bump_test:
            facts.append(f"bump test: {printable(status.bump_test)}")
        if (
            status.orders == self.mission.orders.number
            and self._order_summary.received_text
            and not status.has_rejected_area
        ):
            facts.append(self._order_summary.received_text)
        if behind > FEW_BEHIND:
            facts.append(f"{behind:,} readings to come")
        return facts + ["switched off"] * status.is_leaving + ["accounted for"] * is_dismissed

    def _faults(self, name: str, row: UnitRow) -> list[str]:
        status, orders = row.status, self.mission.orders
        if status is None:
            faults = ["It has sent no status, so its alarms are unknown"]
        else:
            faults = [*filter(None, [status.alert]), *(f"{part}: {cause}" for part, cause in status.faults.items())]
            if (
                self._order_summary.received_text or 0 < status.orders < orders.number
            ) and status.orders != orders.number:
                faults.append("Lacks the latest orders")
            elif status.has_rejected_area:
                faults.append("Lacks the ordered area and wind: the area is too far from it")
        if why := self.feed and self.feed.left_out.get(name):
            faults.append(f"{why}: left out of the estimate")
        return faults


def _get_level(span: AlarmSpan) -> Alarm:
    """Return the level whose colour and tone the page uses. GAS SUSPECTED has the low alarm's."""
    return ALARMS.get(span.alert, Alarm.LOW)


@lru_cache(maxsize=1024)
def _convert_to_metres(origin: Origin | None, position: LatLon | None) -> tuple[float, float] | None:
    """Return `position` on the map, or None if it is unknown or too far from `origin`."""
    if origin is None or position is None:
        return None
    sample = Sample(utc_s=0.0, latitude=position[0], longitude=position[1], hit=False)
    placed = readings_in_frame("unit", (sample,), origin, 0.0)
    return (round(placed[0].east_m, 2), round(placed[0].north_m, 2)) if placed else None


def mission_heading(mission: Mission, is_past: bool) -> Content:
    return {"id": mission.id, "name": mission.name, "started_s": mission.began_utc_s, "is_past": is_past}
