"""Reads a mission back from the store, in bulk. Everything here blocks."""

import math
import sqlite3
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain
from typing import Any

from plumefinder.links.team_wire import Profile, Readings, Sample, readings_in_frame
from plumefinder.mission.incident_alarms import build_gas_events
from plumefinder.mission.incident_estimate import build_result
from plumefinder.mission.log_format import Entry, parse_state
from plumefinder.model.config import Config
from plumefinder.model.reading import Reading
from plumefinder.station.estimate import Estimate
from plumefinder.station.feed import Feed
from plumefinder.station.schema import COLUMNS
from plumefinder.station.store import Mission, Store
from plumefinder.station.track import OLDER_POINTS, WHOLE_POINTS, Point, point_of

MOST_REFITTED = 30_000  # Beyond this, a Finder is rebuilt from an even share of the readings.
ROWS_AT_ONCE = 5000
MAX_SAMPLED_READINGS = 2000  # For the wording of a headline.


def _batches(store: Store, query: str, *values: object) -> Iterator[list[Any]]:
    with closing(sqlite3.connect(store.path)) as db:
        cursor = db.execute(query, values)
        while rows := cursor.fetchmany(ROWS_AT_ONCE):
            yield rows


def reading_counts(store: Store) -> dict[int, int]:
    query = "SELECT mission, COUNT(*) FROM readings GROUP BY mission"
    return dict(row for rows in _batches(store, query) for row in rows)


class History:
    """A mission's first `count` readings. Later ones reach the Finder as they arrive, so none counts twice."""

    def __init__(self, store: Store, mission: Mission, config: Config, count: int, now_utc_s: float) -> None:
        self.store, self.mission, self.config, self.count, self._now_utc_s = store, mission, config, count, now_utc_s

    def first(self) -> Readings | None:
        return next((readings for _, readings in self.store.deliveries(self.mission.id)), None)

    def entries(self, most: float = MOST_REFITTED) -> Iterator[Entry]:
        if not self.count or (first := self.first()) is None:
            return
        feed, now_utc_s = Feed(self.config, first), max(self._now_utc_s, self.ended_utc_s())
        query = f"""SELECT unit, profiles.profile, {", ".join(COLUMNS)}
            FROM (SELECT * FROM readings WHERE mission = ? ORDER BY id LIMIT ?) AS taken
            JOIN profiles ON profiles.id = taken.profile WHERE number % ? = 0 ORDER BY taken.id"""
        for rows in _batches(self.store, query, self.mission.id, self.count, max(math.ceil(self.count / most), 1)):
            runs = defaultdict(list)
            for unit, profile, *values in rows:
                runs[unit, profile].append(Sample(**dict(zip(COLUMNS, values, strict=True))))
            timed: list[tuple[float, Entry]] = []
            for (unit, profile), samples in runs.items():
                placed = readings_in_frame(unit, tuple(samples), feed.origin, feed.zero_utc_s)
                time_s = math.inf
                for entry in feed.entries(unit, Profile.model_validate_json(profile), placed, now_utc_s)[::-1]:
                    time_s = entry.time_s if isinstance(entry, Reading) else time_s
                    timed.append((time_s, entry))
            yield from (entry for _, entry in sorted(timed, key=lambda pair: (pair[0], isinstance(pair[1], Reading))))

    def find_exclusion_causes(self) -> dict[str, str]:
        """Return why each unit's last stored reading is left out of the estimate, for the units where it is."""
        if (first := self.first()) is None:
            return {}
        feed, now_utc_s = Feed(self.config, first), max(self._now_utc_s, self.ended_utc_s())
        # The reading with the newest timestamp shows whether the unit's clock has stepped back since.
        query = f"""SELECT unit, profiles.profile, {", ".join(COLUMNS)} FROM readings
            JOIN profiles ON profiles.id = readings.profile WHERE readings.id IN (
                SELECT MAX(id) FROM readings WHERE mission = ?1 GROUP BY unit UNION
                SELECT id FROM (SELECT id, MAX(utc_s) FROM readings WHERE mission = ?1 GROUP BY unit)
            ) ORDER BY readings.id"""
        for unit, profile, *values in chain.from_iterable(_batches(self.store, query, self.mission.id)):
            sample = Sample(**dict(zip(COLUMNS, values, strict=True)))
            readings = readings_in_frame(unit, (sample,), feed.origin, feed.zero_utc_s)
            feed.entries(unit, Profile.model_validate_json(profile), readings, now_utc_s)
        return {unit: cause for unit, cause in feed.left_out.items() if cause}

    def count_readings_by_unit(self) -> Counter[str]:
        """Return how many of the first `count` stored readings each unit has."""
        query = (
            "SELECT unit, COUNT(*) FROM (SELECT unit FROM readings WHERE mission = ? ORDER BY id LIMIT ?) GROUP BY unit"
        )
        return Counter(dict(chain.from_iterable(_batches(self.store, query, self.mission.id, self.count))))

    def ended_utc_s(self) -> float:
        """By the units' clocks, as the station's may have been wrong."""
        times_s = [unit.received_s for unit in self.store.load_record(self.mission.id).units.values()]
        return statistics.median_high(times_s) if times_s else self.mission.began_utc_s

    def load_estimate(self) -> Estimate | None:
        """Return the estimate that was last shown, if there was one."""
        if (stored := self.store.load_estimate(self.mission.id)) is None or (first := self.first()) is None:
            return None
        state = parse_state(stored.state, self.config)
        if stored.view:
            return Estimate(stored.view, state, stored.reading_count)
        search = Feed(self.config, first).search(self.mission.orders)
        readings = [entry for entry in self.entries(MAX_SAMPLED_READINGS) if isinstance(entry, Reading)]
        result = build_result("", search.config, state, readings, search.origin)
        for event in build_gas_events(self.store.load_record(self.mission.id).alarms.values(), search.config):
            result.finder.apply(event)
        return replace(Estimate.from_result(result, [], stored.utc_s), reading_count=stored.reading_count)

    def tracks(self, feed: Feed) -> dict[str, list[Point]]:
        tracks = {}
        for unit, points in self.store.tracks(self.mission.id, OLDER_POINTS + WHOLE_POINTS).items():
            placed = readings_in_frame(unit, tuple(Sample(**point._asdict()) for point in points), feed.origin, 0.0)
            tracks[unit] = [point_of(reading, reading.time_s) for reading in placed]
        return tracks
