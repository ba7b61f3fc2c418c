"""plumefinder separation tunnel"""

import sys
from pathlib import Path

from plumefinder.cli.output import (
    Json,
    Report,
    check_output,
    print_json,
    progress_shown,
    require_extra,
    write_output,
    writing,
)
from plumefinder.cli.separation_options import USUAL, Method
from plumefinder.model.errors import InputError


def tunnel(
    config: str = "main", /, *, to: Path, report: Report = None, method: Method = USUAL, json: Json = False
) -> None:
    """Simulate odours in a wind tunnel, and analyse them at every probe. The same command resumes a stopped run.

    Parameters
    ----------
    config
        A .toml file (see docs/tunnel.md), or one of the paper's two tunnels: main or second.
    to
        The folder for the results. If the run in it is finished, it is only analysed again.
    """
    require_extra("separation")
    from plumefinder.separation.report.page import report_html
    from plumefinder.separation.tunnel.config_file import load_tunnel
    from plumefinder.separation.tunnel.figures import tunnel_sections
    from plumefinder.separation.tunnel.findings import TunnelFindings
    from plumefinder.separation.tunnel.run import CHECKPOINT_NAME, run_tunnel

    chosen = load_tunnel(config)
    with writing(to):
        to.mkdir(parents=True, exist_ok=True)  # The report may go there too.
    check_output(report, ".html", ".htm")
    try:
        with writing(to), progress_shown("Running the tunnel") as progress:
            result = run_tunnel(chosen, to, progress)
    except KeyboardInterrupt:
        print(f"Stopped. The same command goes on from {to / CHECKPOINT_NAME}.", file=sys.stderr)
        raise
    findings = TunnelFindings.of(result, to, method.analysis_of)
    if report:
        if not findings.main:
            raise InputError(f"{to} holds the run, but no report can be made of it. {findings.notes[0]}")
        page = report_html(findings.main, tunnel_sections(findings))
        write_output(report, page)
    if json:
        print_json(findings.as_json())
    else:
        print(*findings.as_lines(), f"Each row's signals at each probe are in {to / 'ROW-PROBE.npz'}.", sep="\n")
        if report:
            print(f"Wrote {report}.")
