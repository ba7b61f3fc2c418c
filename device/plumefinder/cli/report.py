"""plumefinder report"""

from pathlib import Path

from plumefinder.cli.export import check_target
from plumefinder.cli.output import progress_shown, write_output


def report(log: Path, /, *, to: Path, timezone: str | None = None) -> None:
    """Write a printable incident report: estimate, map, alarms, bump test and timeline.

    Parameters
    ----------
    log
        An .mcap file that a unit, the station or the emulator wrote.
    to
        The .html file to write. It needs no other file and no network.
    timezone
        The zone of the report's times, such as America/Denver or UTC. By default, that of the browser that
        downloaded a station's log, or else this computer's.
    """
    check_target(to, ".html", ".htm", extra="report")
    from plumefinder.mission.incident import read_incident
    from plumefinder.mission.incident_estimate import result_of
    from plumefinder.mission.incident_report import incident_html
    from plumefinder.mission.incident_station import load_timezone

    incident = read_incident(log)
    timezone = timezone or (incident.mission.timezone if incident.mission else None)
    incident.timezone = load_timezone(timezone) if timezone else None
    with progress_shown("Locating") as progress:
        result = result_of(incident, progress)
    page = incident_html(incident, result)
    write_output(to, page)
    print(f"{result.headline if result else 'The log holds no search.'} Wrote {to}.")
