"""The store's tables, and the migration from each earlier format. A new file goes through the same migrations."""

import json
import sqlite3
from dataclasses import replace

from plumefinder.links.team_wire import AlarmChange, Status
from plumefinder.mission.incident_alarms import AlarmTracker
from plumefinder.mission.incident_station import Contact
from plumefinder.model.gases import GASES
from plumefinder.station.record import add_alarm_changes, add_status, build_key

APPLICATION_ID = 0x504C554D  # "PLUM"
VERSION_1_COLUMNS = (
    "utc_s",
    "latitude",
    "longitude",
    "ppm",
    "hit",
    "height_m",
    "wind_speed_mps",
    "wind_from_deg",
    "position_error_m",
    "pressure_kpa",
    "temperature_c",
)
COLUMNS = VERSION_1_COLUMNS  # The stored fields of a Sample. A new field needs a migration that adds its column.
CONTACT_TIMEOUT_S = 3.0  # Six statuses.
VERSION_1_TABLES = f"""
CREATE TABLE missions (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, began_utc_s REAL NOT NULL, orders TEXT NOT NULL, active_utc_s REAL,
    config TEXT NOT NULL DEFAULT '{{}}'
);
CREATE TABLE states (mission INTEGER PRIMARY KEY, utc_s REAL NOT NULL, state TEXT NOT NULL);
CREATE TABLE profiles (id INTEGER PRIMARY KEY, profile TEXT NOT NULL UNIQUE);
CREATE TABLE readings (
    id INTEGER PRIMARY KEY, mission INTEGER NOT NULL, unit TEXT NOT NULL, stream TEXT NOT NULL,
    number INTEGER NOT NULL, profile INTEGER NOT NULL, {", ".join(f"{name} REAL" for name in VERSION_1_COLUMNS)},
    UNIQUE (unit, stream, number)
);
CREATE INDEX readings_in_order ON readings (mission);
CREATE INDEX readings_by_time ON readings (mission, unit, utc_s);
CREATE TABLE orders (mission INTEGER, number INTEGER, orders TEXT NOT NULL, PRIMARY KEY (mission, number));
CREATE TABLE statuses (mission INTEGER, unit TEXT, status TEXT NOT NULL, PRIMARY KEY (mission, unit));
CREATE TABLE alarms (
    mission INTEGER NOT NULL, unit TEXT, stream TEXT, number INTEGER, utc_s REAL NOT NULL, change TEXT NOT NULL,
    PRIMARY KEY (unit, stream, number)
);
PRAGMA application_id = {APPLICATION_ID}
"""
VERSION_2_CHANGES = """
UPDATE missions SET config = json_object('config', json(config));
ALTER TABLE states ADD COLUMN view TEXT;
ALTER TABLE states ADD COLUMN reading_count INTEGER;
UPDATE states SET reading_count = (SELECT COUNT(*) FROM readings WHERE readings.mission = states.mission);
ALTER TABLE statuses ADD COLUMN received_utc_s REAL;
ALTER TABLE statuses ADD COLUMN contact TEXT;
CREATE TABLE alarm_episodes (
    mission INTEGER, unit TEXT, stream TEXT, number INTEGER, episode TEXT NOT NULL,
    PRIMARY KEY (mission, unit, stream, number)
);
CREATE TABLE finder_steps (id INTEGER PRIMARY KEY, mission INTEGER NOT NULL, step BLOB NOT NULL)
"""


def migrate(db: sqlite3.Connection, version: int) -> None:
    """Bring `db` from `version`, which is 0 for an empty file, to VERSION in one transaction."""
    with db:
        db.execute("BEGIN IMMEDIATE")
        for migration in MIGRATIONS[version:]:
            migration(db)
        db.execute(f"PRAGMA user_version = {VERSION}")


def _execute_statements(db: sqlite3.Connection, script: str) -> None:
    for statement in script.split(";"):  # executescript would commit the transaction.
        db.execute(statement)


def _create_version_1(db: sqlite3.Connection) -> None:
    _execute_statements(db, VERSION_1_TABLES)


def _migrate_to_version_2(db: sqlite3.Connection) -> None:
    _execute_statements(db, VERSION_2_CHANGES)
    query = """SELECT mission, unit, status, COALESCE(active_utc_s, began_utc_s)
        FROM statuses JOIN missions ON missions.id = mission"""
    for mission, unit, text, active_utc_s in db.execute(query).fetchall():
        status = Status.model_validate_json(text)
        received_s = status.utc_s or active_utc_s
        contact = Contact.SILENT if active_utc_s - received_s > CONTACT_TIMEOUT_S else Contact.CONNECTED
        db.execute(
            "UPDATE statuses SET received_utc_s = ?, contact = ? WHERE mission = ? AND unit = ?",
            (received_s, Contact.SWITCHED_OFF if status.is_leaving else contact, mission, unit),
        )
        _convert_alarm_changes(db, mission, unit, status, received_s)
    db.execute("DROP TABLE alarms")


def _convert_alarm_changes(db: sqlite3.Connection, mission: int, unit: str, status: Status, received_s: float) -> None:
    tracker = AlarmTracker(unit)
    query = "SELECT utc_s, change FROM alarms WHERE mission = ? AND unit = ? ORDER BY utc_s, number"
    for utc_s, change in db.execute(query, (mission, unit)).fetchall():
        add_alarm_changes(tracker, [AlarmChange.model_validate_json(change)], utc_s)
    add_status(tracker, status, received_s)
    for span in tracker.spans:
        # Version 1 stored the level only when the alarm changed, so the readings may hold a higher peak.
        query = """SELECT MAX(ppm), utc_s, latitude, longitude FROM readings
            WHERE mission = ? AND unit = ? AND utc_s BETWEEN ? AND ?"""
        ppm, utc_s, *position = db.execute(query, (mission, unit, span.start_s, span.end_s)).fetchone()
        if ppm is not None:
            percent_lel = GASES[status.profile.gas].percent_lel(ppm)
            if percent_lel > (span.peak_percent_lel or 0.0):
                span = replace(span, peak_s=utc_s, peak_percent_lel=percent_lel, place=tuple(position))
                span.is_from_readings = True
            span.peak_ppm = max(ppm, span.peak_ppm or ppm)
        row = mission, *build_key(span, status.stream), json.dumps(span.as_content())
        db.execute("REPLACE INTO alarm_episodes VALUES (?, ?, ?, ?, ?)", row)


MIGRATIONS = (_create_version_1, _migrate_to_version_2)
VERSION = len(MIGRATIONS)
