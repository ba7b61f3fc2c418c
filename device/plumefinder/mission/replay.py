"""Runs logged readings and events through a Finder again."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from plumefinder.estimators.protocol import Progress, quietly
from plumefinder.finder import Finder
from plumefinder.mission.incident import read_gas_spans
from plumefinder.mission.incident_alarms import build_gas_events
from plumefinder.mission.log_format import Entry, Search, matches_logged_state
from plumefinder.mission.log_reader import Mission, messages, read_mission
from plumefinder.mission.result import Result
from plumefinder.model.config import Config
from plumefinder.model.errors import InputError, naming
from plumefinder.model.events import Blocked, SetArea, SetWind, Zero
from plumefinder.model.reading import Reading
from plumefinder.model.state import State

REPLAYED_ENTRIES = 5000  # Twenty minutes: a survey does not follow several leaks, or changes, as well.


def consume(finder: Finder, entry: Entry) -> State | None:
    """What the unit does with each entry. An event or a teammate's reading that the Finder refuses changes nothing."""
    if isinstance(entry, Reading) and entry.unit not in finder.teammates:
        return finder.update(entry)
    with suppress(InputError):
        finder.hear(entry) if isinstance(entry, Reading) else finder.apply(entry)
    return None


def caught_up(search: Search, entries: Sequence[Entry], progress: Progress = quietly) -> tuple[Finder, State | None]:
    """A Finder that has taken the entries in as a survey, which is far faster than one at a time."""
    finder, state = Finder(search.config, search.seed), None
    in_order: list[Entry] = []
    for entry in entries:
        if isinstance(entry, Reading | Blocked | Zero):
            in_order.append(entry)
        else:
            consume(finder, entry)  # These apply to the past too, so they may as well come first.
    for _, group in groupby(in_order, key=lambda entry: isinstance(entry, Reading)):
        run = list(group)
        if readings := [entry for entry in run if isinstance(entry, Reading)]:
            finder.begin_at(readings[0])
            state = finder.survey(readings, progress)
        else:
            for event in run:
                consume(finder, event)
    return finder, state


def replayed(finder: Finder, entries: Sequence[Entry], progress: Progress = quietly) -> Iterator[State]:
    for done, entry in enumerate(entries, start=1):
        if state := consume(finder, entry):
            yield state
        progress(done / len(entries))


def _searched(path: Path) -> tuple[Mission, Search]:
    mission = read_mission(path)
    if mission.search is None or not mission.readings:
        raise InputError(f"{path}: the log holds no search, as the unit had no fix or no reading. Give another.")
    return mission, mission.search


def replay_log(path: Path, progress: Progress = quietly) -> tuple[Result, int, int]:
    """The result, how many logged states it was compared with, and how many of those differ."""
    mission, search = _searched(path)
    finder, state = caught_up(search, mission.carried)
    logged = (content for _, _, content in messages(path, ("state",)))
    compared = differing = 0
    with naming(path):
        for state in replayed(finder, mission.entries, progress):
            if (then := next(logged, None)) is not None:
                compared += 1
                differing += not matches_logged_state(state, then)
    _apply_logged_gas(finder, path, search.config)
    state = finder.overview() or state
    assert state
    note = f"{compared - differing:,} of {compared:,} states are as logged."
    if differing:
        note += " Another version or processor gives other random numbers."
    return Result(path.name, finder, state, mission.readings, search.origin, (note,)), compared, differing


def locate_in_log(path: Path, told: Config | None, seed: int, progress: Progress = quietly) -> Result:
    """The log's end as the unit took it, and all before that as a survey. A config replaces what the unit was told."""
    mission, search = _searched(path)
    changes = {name: getattr(told, name) for name in told.model_fields_set} if told else {}
    overruled = tuple(kind for name, kind in (("wind", SetWind), ("area", SetArea)) if name in changes)
    earlier = [*mission.carried, *mission.entries[:-REPLAYED_ENTRIES]]
    earlier, later = (
        [e for e in part if not isinstance(e, overruled)] for part in (earlier, mission.entries[-REPLAYED_ENTRIES:])
    )
    with naming(path):
        finder, _ = caught_up(
            Search(search.config.model_copy(update=changes), search.seed + seed, search.origin), earlier
        )
        deque(replayed(finder, later, progress), maxlen=0)
    _apply_logged_gas(finder, path, search.config)
    state = finder.overview()
    assert state
    return Result(path.name, finder, state, mission.readings, search.origin)


def _apply_logged_gas(finder: Finder, path: Path, config: Config) -> None:
    """Tell `finder` of the gas in the log's samples and alarm notes, which may have given no reading."""
    for event in build_gas_events(read_gas_spans(path), config):
        finder.apply(event)
