"""Everything that the station has been told, in one SQLite file.

Every method blocks, and may be called from any thread. A write is on disk when it returns. Queries have a connection
of their own, so a slow one holds up no write. Times are UTC in Unix seconds.
"""

import json
import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from plumefinder.links.team_wire import MOST_SAMPLES, Orders, Profile, Readings, Sample, Status
from plumefinder.mission.incident_alarms import AlarmSpan
from plumefinder.mission.incident_station import Contact
from plumefinder.mission.log_config import dump_config, restore_config
from plumefinder.mission.log_format import Content
from plumefinder.model.config import Config
from plumefinder.model.errors import InputError
from plumefinder.station.record import EpisodeKey, MissionRecord, UnitRecord
from plumefinder.station.schema import APPLICATION_ID, COLUMNS, VERSION, migrate

CONNECTION_TABLES = {"team", "tak"}  # These belong to the running station, not to a mission.


@dataclass(frozen=True, slots=True)
class Mission:
    id: int
    name: str
    began_utc_s: float
    orders: Orders
    active_utc_s: float | None = None  # When a unit was last heard or an order given, by the station's clock.


class Delivery(NamedTuple):
    """Consecutive readings from one unit. `team_wire.readings_in_frame` makes them fit for a Finder."""

    unit: str
    readings: Readings


class TrackPoint(NamedTuple):
    utc_s: float
    latitude: float
    longitude: float
    ppm: float | None
    hit: bool | None


class StoredEstimate(NamedTuple):
    utc_s: float  # Of its newest reading.
    state: Content  # As a log holds one.
    view: Content | None  # As the page showed it. Format 1 did not store this.
    reading_count: int  # The number of the mission's stored readings that had been processed.


class Store:
    def __init__(self, path: Path) -> None:
        """Makes the file if there is none. Raises InputError if it is not a station's, or cannot be written."""
        self.path, self._lock = path, threading.Lock()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._writer = sqlite3.connect(path, check_same_thread=False)
            self._prepare()
        except (OSError, sqlite3.Error) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise InputError(f"{path}: cannot be the station's store: {cause}. Give another path.") from error

    def close(self) -> None:
        with self._lock:
            self._writer.close()

    def begin_mission(
        self, name: str, utc_s: float, orders: Orders | None = None, record: MissionRecord | None = None
    ) -> Mission:
        """Return a new mission, which starts with `orders` and `record`."""
        orders = orders or Orders()
        with self._writing() as db:
            query = "INSERT INTO missions (name, began_utc_s, orders) VALUES (?, ?, ?)"
            mission = db.execute(query, (name, utc_s, orders.model_dump_json())).lastrowid or 0
            db.execute("INSERT INTO orders VALUES (?, ?, ?)", (mission, orders.number, orders.model_dump_json()))
            _save_record(db, mission, record or MissionRecord())
        return Mission(mission, name, utc_s, orders)

    def set_orders(self, mission: int, orders: Orders) -> None:
        with self._writing() as db:
            query = "UPDATE missions SET orders = ?, active_utc_s = ? WHERE id = ?"
            db.execute(query, (orders.model_dump_json(), orders.utc_s, mission))
            db.execute(
                "INSERT OR IGNORE INTO orders VALUES (?, ?, ?)", (mission, orders.number, orders.model_dump_json())
            )

    def set_config(self, mission: int, config: Config) -> None:
        """A mission must be worked out with its own site and wind, not today's."""
        content = dump_config(config)
        content["config"] = {key: value for key, value in content["config"].items() if key not in CONNECTION_TABLES}
        with self._writing() as db:
            db.execute("UPDATE missions SET config = ? WHERE id = ?", (json.dumps(content), mission))

    def config(self, mission: int) -> Config:
        (told,) = next(self._rows("SELECT config FROM missions WHERE id = ?", mission))
        return restore_config({"config": {}} | json.loads(told))

    def save_estimate(self, mission: int, estimate: StoredEstimate, finder_steps: Sequence[bytes]) -> None:
        """Replace the mission's estimate, and append the Finder inputs that led to it, in one transaction."""
        row = mission, estimate.utc_s, json.dumps(estimate.state), json.dumps(estimate.view), estimate.reading_count
        with self._writing() as db:
            db.execute("REPLACE INTO states VALUES (?, ?, ?, ?, ?)", row)
            db.executemany("INSERT INTO finder_steps VALUES (NULL, ?, ?)", ((mission, step) for step in finder_steps))

    def load_estimate(self, mission: int) -> StoredEstimate | None:
        """Return the estimate that was last shown, if there was one."""
        rows = self._rows("SELECT utc_s, state, view, reading_count FROM states WHERE mission = ?", mission)
        estimates = [
            StoredEstimate(utc_s, json.loads(state), view and json.loads(view), count)
            for utc_s, state, view, count in rows
        ]
        return estimates[0] if estimates else None

    def load_finder_steps(self, mission: int) -> list[bytes]:
        """Return the steps that `save_estimate` appended, oldest first."""
        return [step for (step,) in self._rows("SELECT step FROM finder_steps WHERE mission = ? ORDER BY id", mission)]

    def orders_given(self, mission: int) -> list[Orders]:
        """Oldest first, each as it was first sent."""
        rows = self._rows("SELECT orders FROM orders WHERE mission = ? ORDER BY number", mission)
        return [Orders.model_validate_json(text) for (text,) in rows]

    def add(
        self,
        mission: int,
        deliveries: Sequence[Delivery],
        changes: Mapping[int, MissionRecord],
        utc_s: float,
        find_mission: Callable[[str, float], int] | None = None,
    ) -> list[Delivery]:
        """Store, in one transaction, each mission's `changes` and the readings that come next in their streams.

        `find_mission(unit, utc_s)` may assign a reading to an earlier mission. Return the readings added to `mission`.
        """
        added = []
        with self._writing() as db:
            db.execute("UPDATE missions SET active_utc_s = ? WHERE id = ?", (utc_s, mission))
            for unit, offered in deliveries:
                if not (readings := offered.following(_count(db, unit, offered.stream))):
                    continue
                first = readings.first
                missions = [find_mission(unit, one.utc_s) if find_mission else mission for one in readings.samples]
                for target, run in groupby(zip(missions, readings.samples, strict=True), lambda pair: pair[0]):
                    part = readings.model_copy(update={"first": first, "samples": tuple(one for _, one in run)})
                    _insert(db, target, unit, part)
                    first = part.end
                    if target == mission:
                        added.append(Delivery(unit, part))
            for target, record in changes.items():
                _save_record(db, target, record)
        return added

    def counts(self, streams: Sequence[tuple[str, str]]) -> list[int]:
        """For each unit and stream, the number of the reading that comes next."""
        with self._lock:
            return [_count(self._writer, unit, stream) for unit, stream in streams]

    def missions(self) -> list[Mission]:
        """The newest first."""
        rows = self._rows("SELECT id, name, began_utc_s, orders, active_utc_s FROM missions ORDER BY id DESC")
        return [Mission(row[0], row[1], row[2], Orders.model_validate_json(row[3]), row[4]) for row in rows]

    def load_record(self, mission: int) -> MissionRecord:
        """Return the mission's units and alarm episodes."""
        query = "SELECT unit, status, received_utc_s, contact FROM statuses WHERE mission = ? ORDER BY unit"
        units = {
            unit: UnitRecord(Status.model_validate_json(status), received_s, Contact(contact))
            for unit, status, received_s, contact in self._rows(query, mission)
        }
        rows = self._rows("SELECT unit, stream, number, episode FROM alarm_episodes WHERE mission = ?", mission)
        return MissionRecord(units, {EpisodeKey(*key): AlarmSpan.from_content(json.loads(text)) for *key, text in rows})

    def list_missions_with_units(self) -> set[int]:
        """Return the ids of the missions that hold a unit's status."""
        return {mission for (mission,) in self._rows("SELECT DISTINCT mission FROM statuses")}

    def load_ended_episodes(self) -> set[EpisodeKey]:
        """Return the keys of the ended alarm episodes of all missions."""
        query = "SELECT unit, stream, number FROM alarm_episodes WHERE json_extract(episode, '$.has_ended')"
        return {EpisodeKey(*key) for key in self._rows(query)}

    def deliveries(self, mission: int) -> Iterator[Delivery]:
        """Every reading, in the order in which it was stored: to rebuild a Finder, or to export."""
        query = f"""SELECT unit, stream, profiles.profile, number, {", ".join(COLUMNS)} FROM readings
            JOIN profiles ON profiles.id = readings.profile WHERE mission = ? ORDER BY readings.id"""
        profiles: dict[str, Profile] = {}
        rows = enumerate(self._rows(query, mission))
        for (unit, stream, text, *_), run in groupby(rows, lambda r: (*r[1][:3], r[1][3] - r[0], r[0] // MOST_SAMPLES)):
            profile = profiles[text] = profiles.get(text) or Profile.model_validate_json(text)
            values = [row[3:] for _, row in run]
            samples = tuple(Sample(**dict(zip(COLUMNS, row[1:], strict=True))) for row in values)
            yield Delivery(unit, Readings(stream=stream, first=values[0][0], profile=profile, samples=samples))

    def tracks(self, mission: int, most_each: int = 1000, since_utc_s: float = 0.0) -> dict[str, list[TrackPoint]]:
        """Each unit's way and time series, in time order.

        A long one is cut into `most_each` spans, and each gives its highest reading, so that no peak is lost.
        """
        where = "FROM readings WHERE mission = ?1 AND utc_s >= ?2"
        counts = list(self._rows(f"SELECT unit, COUNT(*) {where} GROUP BY unit", mission, since_utc_s))
        # Beside MAX, SQLite takes the other columns from the row that has the maximum.
        query = f"""SELECT utc_s, latitude, longitude, ppm, hit, MAX(COALESCE(ppm, hit)) FROM
            (SELECT *, ROW_NUMBER() OVER (ORDER BY utc_s) - 1 AS rank {where} AND unit = ?3)
            GROUP BY rank / ?4 ORDER BY utc_s"""
        return {
            unit: [
                TrackPoint(row[0], row[1], row[2], row[3], None if row[4] is None else bool(row[4]))
                for row in self._rows(query, mission, since_utc_s, unit, -(-count // most_each))
            ]
            for unit, count in counts
        }

    def _prepare(self) -> None:
        db = self._writer
        owner, version = (db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version"))
        is_empty = not db.execute("SELECT 1 FROM sqlite_master").fetchone()
        if not is_empty and (owner != APPLICATION_ID or not 1 <= version <= VERSION):
            db.close()
            if owner == APPLICATION_ID:
                raise InputError(f"{self.path}: the store's format {version} is not known. Upgrade plumefinder.")
            raise InputError(f"{self.path}: this database is not a station's store. Give another path.")
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = FULL")
        if is_empty or version < VERSION:
            migrate(db, 0 if is_empty else version)

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._writer:
            yield self._writer

    def _rows(self, query: str, *values: object) -> Iterator[tuple[Any, ...]]:
        with closing(sqlite3.connect(self.path, check_same_thread=False)) as db:
            yield from db.execute(query, values)


def _save_record(db: sqlite3.Connection, mission: int, record: MissionRecord) -> None:
    for name, unit in record.units.items():
        row = mission, name, unit.status.encoded().decode(), unit.received_s, unit.contact
        db.execute("REPLACE INTO statuses VALUES (?, ?, ?, ?, ?)", row)
    for key, span in record.alarms.items():
        db.execute("REPLACE INTO alarm_episodes VALUES (?, ?, ?, ?, ?)", (mission, *key, json.dumps(span.as_content())))


def _count(db: sqlite3.Connection, unit: str, stream: str) -> int:
    query = "SELECT MAX(number) + 1 FROM readings WHERE unit = ? AND stream = ?"
    return db.execute(query, (unit, stream)).fetchone()[0] or 0


def _insert(db: sqlite3.Connection, mission: int, unit: str, readings: Readings) -> None:
    text = readings.profile.model_dump_json()
    db.execute("INSERT OR IGNORE INTO profiles VALUES (NULL, ?)", (text,))
    (profile,) = db.execute("SELECT id FROM profiles WHERE profile = ?", (text,)).fetchone()
    db.executemany(
        f"INSERT INTO readings VALUES (NULL, ?, ?, ?, ?, ?{', ?' * len(COLUMNS)})",
        (
            (mission, unit, readings.stream, number, profile, *(getattr(sample, name) for name in COLUMNS))
            for number, sample in enumerate(readings.samples, readings.first)
        ),
    )
