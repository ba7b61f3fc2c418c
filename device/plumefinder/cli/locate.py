"""plumefinder locate"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter, validators

from plumefinder.cli.eag import FalseAlarms, TrainingFile
from plumefinder.cli.export import SUFFIXES, check_target, map_text
from plumefinder.cli.output import (
    Json,
    Report,
    Seed,
    check_output,
    deliver,
    progress_shown,
    require_extra,
    write_output,
)
from plumefinder.cli.table_options import Spelling
from plumefinder.mission.tables.options import AS_WRITTEN, TableOptions
from plumefinder.model.errors import InputError, naming

if TYPE_CHECKING:
    from plumefinder.mission.incident import Incident
    from plumefinder.mission.result import Result
    from plumefinder.mission.survey_join import Joined

UNKNOWN_LAG_STD_S = 3.0  # Pumped instruments lag by some seconds, and clocks that are set by hand differ so.
Offset = Annotated[float | None, Parameter(validator=validators.Number(gt=-1e10, lt=1e10))]


@dataclass(frozen=True)
class Beside:
    """What is known apart from the gas file.

    Parameters
    ----------
    track
        Positions, joined by time: GPX, NMEA or a table.
    wind_file
        A table of wind, joined by time.
    wind
        A steady wind in place of any in the file, as SPEED@FROM: 3@270 (m/s, degrees), 8mph@SW or 6kt@240.
    clock_offset_s
        Added to the gas file's times: 12 if its clock is 12 s behind the other files'.
    wind_offset_s
        Added to the wind file's times.
    track_time_zone
        The zone of a track table's times, if it is not --time-zone.
    wind_time_zone
        The same for the wind file.
    """

    track: Path | None = None
    wind_file: Path | None = None
    wind: str | None = None
    clock_offset_s: Offset = None
    wind_offset_s: Offset = None
    track_time_zone: str | None = None
    wind_time_zone: str | None = None

    def joined(self, options: TableOptions) -> "Joined":
        from plumefinder.mission.survey_join import Joined, read_wind

        if self.wind and self.wind_file:
            raise InputError("--wind and --wind-file both give the wind. Keep one.")
        if self.wind_offset_s is not None and not self.wind_file:
            raise InputError("--wind-offset-s shifts a wind file, and there is none. Give --wind-file.")
        if self.clock_offset_s is not None and not (self.track or self.wind_file):
            raise InputError(
                "--clock-offset-s shifts the gas against --track or --wind-file, and there is neither. "
                "For the lag of an inlet, put delay_s under [sensor] in a config."
            )
        if (self.track_time_zone and not self.track) or (self.wind_time_zone and not self.wind_file):
            raise InputError("A time zone is given for a track or a wind file that is not. Give the file too.")
        of_track, of_wind = (
            replace(options, time_zone=zone or options.time_zone)
            for zone in (self.track_time_zone, self.wind_time_zone)
        )
        track = None
        if self.track:
            from plumefinder.drivers.track_file import read_track

            track = read_track(self.track, of_track)
        wind = read_wind(self.wind_file, of_wind) if self.wind_file else None
        return Joined(track, wind, self.clock_offset_s, self.wind_offset_s, self.track_time_zone, self.wind_time_zone)


NOTHING = Beside()


def locate(
    file: Path,
    /,
    *,
    config: Path | None = None,
    json: Json = False,
    report: Report = None,
    to: tuple[Path, ...] = (),
    readings_to: Path | None = None,
    seed: Seed = 0,
    training: TrainingFile = None,
    false_alarms_per_min: FalseAlarms = 0.2,
    beside: Annotated[Beside, Parameter(name="*", group=Group("Track and wind", sort_key=8))] = NOTHING,
    options: Spelling = AS_WRITTEN,
) -> None:
    """Estimate a leak's position and rate from a survey file or a mission log.

    Parameters
    ----------
    file
        A table (CSV, xlsx or an analyser's own file) of time, position and gas; height and wind if known.
        In place of gas: hit, or antenna voltages.
    config
        A TOML file with what is known beforehand: gas, area, wind, sensor.
    to
        Also write the leaks to a .csv file, or the leaks and readings to .geojson, .kml or .gpx. Repeatable.
    readings_to
        Also write the readings, as they were understood and joined, to this .csv file.
    """
    from plumefinder.finder import Finder
    from plumefinder.mission.eag_hits import read_training
    from plumefinder.mission.log_reader import is_log
    from plumefinder.mission.result import Result
    from plumefinder.mission.steady_wind import wind_note, with_steady_wind
    from plumefinder.mission.survey import read_survey
    from plumefinder.model.config_file import load_config
    from plumefinder.model.events import GasExcluded

    check_output(report, ".html", ".htm", extra="report")
    _check_targets(to, readings_to, (file, beside.track, beside.wind_file))
    told = with_steady_wind(load_config(config), beside.wind)
    with naming(config):
        finder = Finder(told, seed)
    if is_log(file):
        from plumefinder.mission.replay import locate_in_log

        if beside != NOTHING or options != AS_WRITTEN:
            raise InputError(f"{file}: a mission log has its own track, wind and units. Leave those options out.")
        with progress_shown("Locating") as progress:
            result, skipped_rows = locate_in_log(file, told if config else None, seed, progress), 0
    else:
        with progress_shown("Locating") as progress:
            learnt, joined = read_training(training), beside.joined(options)
            survey = read_survey(file, told, learnt, false_alarms_per_min, options, joined, not beside.wind)
            for path in to:
                if path.suffix.lower() != ".csv" and not survey.origin:
                    raise InputError(
                        f"{path}: a map needs degrees, and {file.name} was read in metres. "
                        "Give their origin as latitude and longitude under [site] in a config."
                    )
            if not survey.has_ppm:
                with naming(config or file):
                    finder = Finder(told.for_hits(), seed)
            excluded_ppm = max(survey.left_out_ppm, 0.0)
            for warning in survey.warnings or (None,):
                finder.apply(GasExcluded(ppm=excluded_ppm, compensated_ppm=survey.compensated_ppm, warning=warning))
            with naming(file):
                state = finder.survey(survey.readings, progress, lag_std_s=UNKNOWN_LAG_STD_S * survey.is_lag_unknown)
        notes = (*survey.notes, *([wind_note(told.wind)] if beside.wind else []))
        result = Result(
            file.name,
            finder,
            state,
            survey.readings,
            survey.origin,
            notes,
            columns=survey.columns,
            input_warnings=survey.input_warnings,
        )
        skipped_rows = survey.skipped_rows
    if written := [str(path) for path in (*to, readings_to) if path]:
        _write(result, file, to, readings_to)
        result = replace(result, notes=(*result.notes, f"Wrote {', '.join(written)}."))
    deliver(result, json, report, {"skipped_rows": skipped_rows})


def _check_targets(to: tuple[Path, ...], readings_to: Path | None, inputs: tuple[Path | None, ...]) -> None:
    for path in to:
        if path.suffix.lower() not in SUFFIXES:
            raise InputError(
                f"{path}: not a format that can be written. End the name in one of: {', '.join(SUFFIXES)}."
            )
        if path.suffix.lower() == ".kml":
            require_extra("export")
        check_target(path, *SUFFIXES)
    if readings_to:
        check_target(readings_to, ".csv")
    taken = [path for path in inputs if path]
    for path in filter(None, (*to, readings_to)):
        if any(path.samefile(other) if path.exists() and other.exists() else path == other for other in taken):
            raise InputError(f"{path}: this command already reads or writes that file. Choose another name.")
        taken.append(path)


def _write(result: "Result", file: Path, to: tuple[Path, ...], readings_to: Path | None) -> None:
    from plumefinder.mission.export_csv import csv_text
    from plumefinder.mission.export_leaks import leaks_csv_text

    incident = _incident(result, file)
    for path in filter(None, (*to, readings_to)):
        if path is readings_to:
            text = csv_text(incident, has_degrees=bool(result.origin))
        else:
            text = leaks_csv_text(result) if path.suffix.lower() == ".csv" else map_text(incident, path.suffix.lower())
        write_output(path, text)


def _incident(result: "Result", file: Path) -> "Incident":
    from plumefinder.mission.incident import Incident, read_incident
    from plumefinder.mission.log_format import Search
    from plumefinder.mission.log_reader import is_log
    from plumefinder.model.frame import Origin

    if is_log(file):
        return replace(read_incident(file), state=result.state)
    search = Search(result.finder.config, 0, result.origin or Origin(0.0, 0.0))
    return Incident(file, search, list(result.readings), state=result.state)
