"""plumefinder replay"""

from pathlib import Path

from plumefinder.cli.output import Json, Report, check_output, deliver, progress_shown


def replay(log: Path, /, *, json: Json = False, report: Report = None) -> None:
    """Run a mission log through the Finder again, reading by reading, and compare with the logged states.

    Parameters
    ----------
    log
        An .mcap file that a unit or the emulator wrote.
    """
    from plumefinder.mission.replay import replay_log

    check_output(report, ".html", ".htm", extra="report")
    with progress_shown("Replaying") as progress:
        result, compared, differing = replay_log(log, progress)
    deliver(result, json, report, {"states_compared": compared, "states_differing": differing})
