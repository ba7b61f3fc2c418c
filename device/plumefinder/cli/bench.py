"""plumefinder bench"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter, validators

from plumefinder.cli.output import Json, check_output, open_output, print_json, progress_shown, require_extra

if TYPE_CHECKING:
    from plumefinder.bench.tables import Findings

FRESH_SEEDS_FROM = 10_000  # Development uses seeds below this.

Trials = Annotated[int, Parameter(help="How many searches a row.", validator=validators.Number(gte=2, lte=10_000))]
FirstSeed = Annotated[int, Parameter(help="The first trial's seed.", validator=validators.Number(gte=0))]
Rows = Annotated[
    tuple[str, ...], Parameter(help="Only these scenarios or motions (see docs/worlds.md).", consume_multiple=True)
]
Jobs = Annotated[int, Parameter(help="How many processes share the work.", validator=validators.Number(gte=1, lte=256))]
Hours = Annotated[float, Parameter(help="How long to search.", validator=validators.Number(gte=0.01, lte=1000))]
Picture = Annotated[Path | None, Parameter(help="Also draw the figure, to this .png file.")]

app = App(name="bench", help="Measure accuracy, honesty and speed.")


@app.command
def lab(*, trials: Trials = 30, seed: FirstSeed = FRESH_SEEDS_FROM, figure: Picture = None, json: Json = False) -> None:
    """Anderson and Leang's experiment (Fig. 8): guided against random motion, for both estimators."""
    require_extra("bench")
    from plumefinder.bench.searches import lab_experiment

    _run(lambda progress: lab_experiment(range(seed, seed + trials), progress), figure, json)


@app.command
def live(
    *, trials: Trials = 30, seed: FirstSeed = FRESH_SEEDS_FROM, figure: Picture = None, json: Json = False
) -> None:
    """The same at the leak rate of their live release (Tables 3 and 4)."""
    require_extra("bench")
    from plumefinder.bench.searches import live_experiment

    _run(lambda progress: live_experiment(range(seed, seed + trials), progress), figure, json)


@app.command
def movie(file: Path, /, *, trials: Trials = 30, seed: FirstSeed = FRESH_SEEDS_FROM, json: Json = False) -> None:
    """Guided searches in a GADEN concentration movie (.npz)."""
    require_extra("bench")
    from plumefinder.bench.searches import movie_experiment

    _run(lambda progress: movie_experiment(file, range(seed, seed + trials), progress), None, json)


@app.command
def yard(
    *, rows: Rows = (), trials: Trials = 30, seed: FirstSeed = FRESH_SEEDS_FROM, jobs: Jobs = 1, json: Json = False
) -> None:
    """Searches outdoors: every scenario of the yard, and the baseline motions."""
    from plumefinder.bench.outdoors import outdoor_findings

    _run(lambda progress: outdoor_findings(rows, range(seed, seed + trials), jobs, progress), None, json)


@app.command
def escape(
    *,
    trials: Annotated[Trials, Parameter(help="How many escapes a table.")] = 200,
    seed: FirstSeed = FRESH_SEEDS_FROM,
    jobs: Jobs = 1,
    json: Json = False,
) -> None:
    """Escapes from a gas alarm, with a wrong entered wind, an inlet delay and each kind of sensor."""
    from plumefinder.bench.escapes import run_escapes

    _run(lambda progress: run_escapes(range(seed, seed + trials), jobs, progress), None, json)


@app.command
def meadow(
    *,
    trials: Annotated[Trials, Parameter(help="How many surveys a row.")] = 30,
    searches: Trials = 10,
    seed: FirstSeed = FRESH_SEEDS_FROM,
    jobs: Jobs = 1,
    json: Json = False,
) -> None:
    """Myrick and Baker's experiment: Table 3, both kinds of hits, guided against random stations, and speed."""
    from plumefinder.bench.meadow import meadow_findings

    seeds, search_seeds = range(seed, seed + trials), range(seed, seed + searches)
    _run(lambda progress: meadow_findings(seeds, search_seeds, jobs, progress), None, json)


@app.command
def drone(
    *,
    rows: Annotated[tuple[str, ...], Parameter(help="drone, drone_break or faults.", consume_multiple=True)] = (),
    trials: Trials = 30,
    flights: Annotated[Trials, Parameter(help="How many flights with faults.")] = 1000,
    seed: FirstSeed = FRESH_SEEDS_FROM,
    jobs: Jobs = 1,
    json: Json = False,
) -> None:
    """Searches through the virtual autopilot, and flights with random faults and mode changes."""
    require_extra("drone")
    from plumefinder.bench.flights import flight_findings

    _run(lambda progress: flight_findings(rows, range(seed, seed + trials), flights, jobs, progress), None, json)


@app.command
def endurance(*, hours: Hours = 8.0, seed: FirstSeed = FRESH_SEEDS_FROM, json: Json = False) -> None:
    """The processor time and memory of a long search in a plume."""
    from plumefinder.bench.endurance import endurance_findings

    _run(lambda progress: endurance_findings(hours, seed, progress), None, json)


@app.command
def shift(
    *,
    runs: Annotated[int, Parameter(help="How many shifts.", validator=validators.Number(gte=1, lte=10_000))] = 20,
    hours: Annotated[float, Parameter(help="How long each is.", validator=validators.Number(gte=0.1, lte=48))] = 12.0,
    seed: FirstSeed = FRESH_SEEDS_FROM,
    jobs: Jobs = 1,
    to: Annotated[Path | None, Parameter(help="Also add each run's row to this .jsonl file as it ends.")] = None,
    json: Json = False,
) -> None:
    """Whole shifts through the emulator's wires, with random faults, midnight and a full disk."""
    check_output(to, ".jsonl")
    from plumefinder.bench.shift import shift_findings

    _run(lambda progress: shift_findings(range(seed, seed + runs), hours, jobs, to, progress), None, json)


@app.command
def whiffs(folder: Path, /, *, seed: FirstSeed = FRESH_SEEDS_FROM, json: Json = False) -> None:
    """The yard's intermittency beside real air's, in the folder's otm33a, metec and desert_whiffs."""
    from plumefinder.bench.whiffs import whiff_findings

    _run(lambda progress: whiff_findings(folder, seed, progress), None, json)


@app.command
def field(folder: Path, /, *, seed: FirstSeed = FRESH_SEEDS_FROM, json: Json = False) -> None:
    """Real releases: every NAME.csv and NAME.toml that a truth.csv in or under the folder lists."""
    require_extra("bench")
    from plumefinder.bench.field import field_findings

    _run(lambda progress: field_findings(folder, seed, progress), None, json)


@app.command
def manduca(folder: Path, /, *, figure: Picture = None, json: Json = False) -> None:
    """Puffs found against false alarms, in the folder's antenna recordings: NAME.csv and NAME_valve.csv."""
    require_extra("bench")
    from plumefinder.bench.manduca import manduca_findings

    _run(lambda progress: manduca_findings(folder, progress), figure, json)


@app.command
def lag(*, figure: Picture = None, json: Json = False) -> None:
    """Raster maps with and without lag compensation (Fig. 4)."""
    require_extra("bench")
    from plumefinder.bench.raster import raster_findings

    _run(lambda _: raster_findings(), figure, json)


@app.command
def speed(*files: Path, seed: FirstSeed = FRESH_SEEDS_FROM, json: Json = False) -> None:
    """Time the information surface and a whole update beside their peers, and locate on any survey files."""
    require_extra("bench")
    from plumefinder.bench.speed import speed_findings

    _run(lambda progress: speed_findings(files, seed, progress), None, json)


@app.command
def commands(
    *,
    rows: Annotated[
        tuple[str, ...],
        Parameter(
            help="help, first, emulate, locate, replay, report, export, station, eag, separation or api.",
            consume_multiple=True,
        ),
    ] = (),
    size: Annotated[
        float, Parameter(help="Of the inputs, against the usual.", validator=validators.Number(gte=0.1, lte=2))
    ] = 1.0,
    seed: FirstSeed = FRESH_SEEDS_FROM,
    json: Json = False,
) -> None:
    """Time and memory of the commands and the Python API, on a usual input and on one ten times the size."""
    for extra in ("bench", "export", "station"):
        require_extra(extra)
    from plumefinder.bench.commands import command_findings

    _run(lambda progress: command_findings(rows, seed, size, progress), None, json)


@app.command
def unit(
    *,
    trials: Trials = 30,
    kills: Annotated[Trials, Parameter(help="How many times the running unit is killed.")] = 200,
    seed: FirstSeed = FRESH_SEEDS_FROM,
    json: Json = False,
) -> None:
    """The running unit: alarm latency, load, faults, the lab through its wires, replay, and kills."""
    require_extra("bench")
    from plumefinder.bench.unit import unit_findings

    _run(lambda progress: unit_findings(range(seed, seed + trials), kills, progress), None, json)


@app.command
def board(
    *,
    seconds: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=3600))] = 30,
    skip_compiling: bool = False,
    seed: FirstSeed = FRESH_SEEDS_FROM,
    json: Json = False,
) -> None:
    """Whether this computer is fast enough to be a unit. Exits 1 if it is not. Stop the running unit first.

    Parameters
    ----------
    seconds
        How long to watch the running unit. The simulated search lasts ten times as long.
    skip_compiling
        Use the kernels that are already compiled, which saves most of the time.
    """
    from plumefinder.bench.board import board_findings

    findings = _run(lambda progress: board_findings(seconds, not skip_compiling, seed, progress), None, json)
    if failed := [row["check"] for row in findings.tables["checks"] if not row["passed"]]:
        sys.exit(f"This computer fails: {'; '.join(failed)}. Check its cooling and power, and stop other programs.")


@app.command
def station(
    *,
    units: Annotated[int, Parameter(help="How many, at 4 Hz.", validator=validators.Number(gte=1, lte=100))] = 50,
    seconds: Annotated[float, Parameter(help="How long to time.", validator=validators.Number(gte=1, lte=3600))] = 20.0,
    seed: FirstSeed = FRESH_SEEDS_FROM,
    json: Json = False,
) -> None:
    """A real station and Mosquitto under load: latency, processor, memory, and what is stored when both are killed."""
    require_extra("station")
    from plumefinder.bench.station_load import station_findings

    _run(lambda progress: station_findings(units, seconds, seed, progress), None, json)


@app.command
def separation(
    *,
    reference: Path | None = None,
    trials: Annotated[Trials, Parameter(help="How many surrogates of each kind.")] = 100,
    seed: FirstSeed = FRESH_SEEDS_FROM,
    json: Json = False,
) -> None:
    """Source separation on surrogates: information, the estimator and speed. --reference names the authors' output."""
    from plumefinder.bench.separation import separation_findings

    _run(lambda progress: separation_findings(range(seed, seed + trials), reference, progress), None, json)


@app.command
def tunnel(
    *,
    flow_s: Annotated[
        float, Parameter(help="How much flow to time. The paper ran 70 s.", validator=validators.Number(gte=1, lte=700))
    ] = 7.0,
    json: Json = False,
) -> None:
    """The wind tunnel's solver on published cases (cylinders, a channel, a puff), and its speed."""
    require_extra("separation")
    from plumefinder.bench.tunnel import tunnel_findings

    _run(lambda progress: tunnel_findings(flow_s, progress), None, json)


def _run(measure: "Callable[[Callable[[float], None]], Findings]", figure: Path | None, as_json: bool) -> "Findings":
    check_output(figure, ".png")
    with progress_shown("Measuring") as progress:
        findings = measure(progress)
    if figure and findings.figure:
        with open_output(figure) as file:
            findings.figure.savefig(file, format="png", dpi=100)
    if as_json:
        print_json(findings.tables)
    else:
        print(findings.as_markdown())
    return findings
