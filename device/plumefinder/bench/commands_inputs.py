"""Made-up files of a chosen size for `bench commands`. Each is written when it is first asked for."""

import csv
import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import pymap3d
import xlsxwriter

from plumefinder.bench.endurance import walk_in_the_plume
from plumefinder.emulator.antennae import STEP_S, Antennae
from plumefinder.emulator.meadow import meadow_world, station_readings
from plumefinder.emulator.yard import yard_world
from plumefinder.finder import Finder
from plumefinder.links.team_wire import MOST_SAMPLES, Profile, Readings, Sample
from plumefinder.mission.log_format import Search, entry_content, state_content
from plumefinder.mission.log_writer import LogWriter
from plumefinder.model.config import Config
from plumefinder.model.frame import Origin
from plumefinder.model.gases import GASES
from plumefinder.model.hardware import Antenna
from plumefinder.model.reading import Reading
from plumefinder.separation.files import write_table
from plumefinder.separation.surrogates import Surrogate, row_m
from plumefinder.station.store import Delivery, Store

# The usual sizes. Ten times the log is an eight-hour shift.
SURVEY_ROWS, LOG_READINGS, ANTENNA_S, SIGNAL_SAMPLES = 36_000, 11_520, 600.0, 3001
READINGS_PER_S, TEAM = 4, ("one", "two", "three")
TRAINING_S, WHIFF_EVERY_S = 60.0, 4.0
TRUE_STATES = 1000
ORIGIN = Origin(45.0, 7.0)
COLUMNS = ("time_s", "east_m", "north_m", "height_m", "ppm", "hit", "wind_speed_mps", "wind_from_deg")


def _rows(readings: Sequence[Reading], count: int) -> Iterable[Sequence[object]]:
    """A header, and the readings over and over, with a break between rounds."""
    names = [name for name in COLUMNS if any(getattr(one, name) is not None for one in readings)]
    rows = np.array([[getattr(reading, name) for name in names] for reading in readings], float)
    repeated = np.resize(rows, (count, len(names)))
    repeated[:, 0] += (np.ptp(rows[:, 0]) + 600.0) * (np.arange(count) // len(rows))
    return [names, *repeated.round(4).tolist()]


def write_survey(path: Path, readings: Sequence[Reading], count: int) -> Path:
    return _write_csv(path, _rows(readings, count))


def _write_csv(path: Path, rows: Iterable[Sequence[object]]) -> Path:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


@dataclass(frozen=True)
class Inputs:
    folder: Path
    seed: int
    size: float  # 1 is the usual.

    def sized(self, usual: float) -> int:
        return round(usual * self.size)

    @property
    def config(self) -> Config:
        return self._walked[0]

    @property
    def walk(self) -> list[Reading]:
        """To and fro in the yard's plume, which is the most work for a Finder."""
        return self._walked[1]

    @cached_property
    def _walked(self) -> tuple[Config, list[Reading]]:
        rng = np.random.default_rng(self.seed)
        world = yard_world(rng)
        return world.config, list(islice(walk_in_the_plume(world, rng), self.sized(LOG_READINGS)))

    @cached_property
    def told(self) -> Path:
        """What a surveyor would know: the wind."""
        path, wind = self.folder / "site.toml", self.config.wind
        path.write_text(f"[wind]\nfrom_deg = {wind.from_deg}\nspeed_mps = {list(wind.speed_mps)}\n")
        return path

    @cached_property
    def survey(self) -> Path:
        return write_survey(self.folder / "survey.csv", self.walk, self.sized(SURVEY_ROWS))

    @cached_property
    def workbook(self) -> Path:
        with xlsxwriter.Workbook(path := self.folder / "survey.xlsx", {"constant_memory": True}) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(_rows(self.walk, self.sized(SURVEY_ROWS))):
                sheet.write_row(number, 0, row)
        return path

    @cached_property
    def hits(self) -> tuple[Path, int]:
        """Myrick and Baker's survey, and its number of rows."""
        rng = np.random.default_rng(self.seed)
        readings = list(station_readings(meadow_world(rng, "parcels"), rng))
        count = self.sized(len(readings))
        return write_survey(self.folder / "hits.csv", readings, count), count

    @cached_property
    def log(self) -> Path:
        """With a unit's messages. Working out every state would take as long as a replay, so the later ones repeat."""
        log, finder = LogWriter(self.folder / "mission.mcap"), Finder(self.config, self.seed)
        log.add("search", 0.0, Search(self.config, self.seed, ORIGIN).as_content())
        for number, reading in enumerate(self.walk):
            time_s, ppm = reading.time_s, reading.ppm or 0.0
            if number < TRUE_STATES:
                state = state_content(finder.update(reading))
            percent_lel = GASES[self.config.gas].percent_lel(ppm)
            log.add("sample", time_s, {"condition": "good", "ppm": ppm, "percent_lel": percent_lel})
            log.add("reading", time_s, entry_content(reading))
            log.add("state", time_s, state)
            if number % READINGS_PER_S == 0:
                utc = datetime.fromtimestamp(1.8e9 + time_s, UTC).isoformat()
                log.add("checkpoint", time_s, {"utc": utc, "latitude": ORIGIN.latitude, "longitude": ORIGIN.longitude})
            if number % 1000 == 0:
                log.save()
        log.finish()
        log.save()
        return log.path

    @cached_property
    def station_folder(self) -> Path:
        """With an open mission, in which a team has just shared the walk."""
        share = len(self.walk) // len(TEAM)
        began_s = time.time() - share / READINGS_PER_S
        profile = Profile(kind="walker", gas=self.config.gas, sensor=self.config.sensor, carrier=self.config.carrier)
        with closing(Store(self.folder / "station" / "station.sqlite")) as store:
            mission, deliveries = store.begin_mission("Bench", began_s), []
            for first in range(0, share, MOST_SAMPLES):
                for number, unit in enumerate(TEAM):
                    part = self.walk[number * share + first : number * share + min(first + MOST_SAMPLES, share)]
                    samples = _samples(part, began_s - number * share / READINGS_PER_S)
                    deliveries.append(
                        Delivery(unit, Readings(stream="0", first=first, profile=profile, samples=samples))
                    )
            store.add(mission.id, deliveries, {}, time.time())
        return store.path.parent

    @cached_property
    def antenna(self) -> Path:
        """One channel: clean air, and then a whiff every few seconds."""
        antennae = Antennae(Antenna(channels=1), np.random.default_rng(self.seed), set())
        rows: list[Sequence[object]] = [("time_s", "eag_v")]
        for step in range(round(max(self.sized(ANTENNA_S), 2 * TRAINING_S) / STEP_S)):
            time_s = (step + 0.5) * STEP_S
            if time_s > TRAINING_S and step % round(WHIFF_EVERY_S / STEP_S) == 0:
                antennae.add_whiff(time_s)
            rows.append((round(time_s, 3), round(antennae.volts(0, time_s), 6)))
        return _write_csv(self.folder / "antenna.csv", rows)

    def signals(self, sources: int) -> Path:
        recording = Surrogate("high").draw(row_m(sources), self.sized(SIGNAL_SAMPLES), np.random.default_rng(self.seed))
        write_table(path := self.folder / f"{sources}-sources.csv", recording)
        return path


def _samples(readings: Sequence[Reading], utc_at_zero_s: float) -> tuple[Sample, ...]:
    """Placed all at once, as `Sample.of` would take most of a minute over a long mission."""
    east_m, north_m = np.array([(reading.east_m, reading.north_m) for reading in readings]).T
    latitudes, longitudes, _ = pymap3d.enu2geodetic(east_m, north_m, 0 * east_m, ORIGIN.latitude, ORIGIN.longitude, 0)
    return tuple(
        Sample(utc_s=utc_at_zero_s + one.time_s, latitude=latitude, longitude=longitude, ppm=one.ppm)
        for one, latitude, longitude in zip(readings, latitudes.tolist(), longitudes.tolist(), strict=True)
    )
