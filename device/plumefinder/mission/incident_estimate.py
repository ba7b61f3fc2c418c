"""A log's estimate: the one that the unit last showed, or a new one where it logged none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from plumefinder.estimators.protocol import Progress, quietly
from plumefinder.finder import Finder
from plumefinder.mission.incident import Incident
from plumefinder.mission.incident_alarms import CLOCKS_AGREE_WITHIN_S, build_gas_events
from plumefinder.mission.replay import locate_in_log
from plumefinder.mission.result import Result
from plumefinder.model.config import Config
from plumefinder.model.default_area import area_around
from plumefinder.model.frame import Origin
from plumefinder.model.reading import Reading
from plumefinder.model.state import State


@dataclass(frozen=True)
class RecordedResult(Result):
    """A stored state, with the headline that was shown for it if that was stored too."""

    recorded_headline: str | None = None

    @property
    def headline(self) -> str:
        return self.recorded_headline or super().headline


def result_of(incident: Incident, progress: Progress = quietly) -> Result | None:
    """None without a search. Its alarm is the highest of the whole log, bump tests apart."""
    if incident.search is None or not incident.readings:
        return None
    if incident.state is None:
        note = "The log holds no estimate, so this one was worked out afterwards from its readings."
        result = replace(locate_in_log(incident.path, None, 0, progress), notes=(note,))
    else:
        note = f"This is the last estimate that was made at the time, at {incident.when(incident.state_s)}."
        if pending_count := _count_pending_readings(incident):
            note += f" It lacks {pending_count:,} of the readings: plumefinder locate uses them all."
        origin, headline = incident.search.origin, incident.mission.headline if incident.mission else None
        recorded = build_result(incident.path.name, incident.config, incident.state, incident.readings, origin)
        result = replace(recorded, notes=(note,), recorded_headline=headline)
    if not (events := build_gas_events(incident.alarms, incident.config)):
        return result
    for event in events:
        result.finder.apply(event)
    # A state that 0.1.0 logged may rule out leaks in spite of an alarm.
    return replace(result, state=replace(result.state, ruled_out_g_per_s=None, ruled_out_below_m=None))


def _count_pending_readings(incident: Incident) -> int:
    """Return the number of readings that the logged state does not include. A backlog's timestamps may be old."""
    # A station of 0.1.0 stored no count, so only later timestamps show what its estimate lacks.
    count = sum(
        index >= incident.state_reading_count or reading.time_s > incident.state_s + CLOCKS_AGREE_WITHIN_S
        for index, reading in enumerate(incident.readings)
    )
    return max(count, incident.mission.pending_reading_count if incident.mission else 0)


def build_result(
    title: str, config: Config, state: State, readings: Sequence[Reading], origin: Origin
) -> RecordedResult:
    """Return the result for a stored `state`. Its Finder takes no reading, so the estimator need not be installed."""
    area = config.area or area_around(readings[0].east_m, readings[0].north_m)
    finder = Finder(config.model_copy(update={"area": area, "estimator": Config().estimator}))
    return RecordedResult(title, finder, state, readings, origin)
