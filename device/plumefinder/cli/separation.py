"""plumefinder separation"""

from dataclasses import asdict
from json import dumps
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter, validators

from plumefinder.cli.output import Json, Report, Seed, check_output, print_json, write_output, writing
from plumefinder.cli.separation_models import assumptions, distributions
from plumefinder.cli.separation_options import POSITIVE, USUAL, Method, Sources
from plumefinder.cli.table_options import Spelling
from plumefinder.cli.tunnel import tunnel
from plumefinder.mission.tables.options import AS_WRITTEN
from plumefinder.model.errors import naming

NOT_NEGATIVE = validators.Number(gte=0, lt=1e9)
CalibrationFile = Annotated[Path, Parameter(help="The .json file from separation analyse --to.")]
Lag = Annotated[float, Parameter(help="The sensor's first-order time constant.", validator=NOT_NEGATIVE)]

app = App(name="separation", help="Tell how far apart two sources are, from their signals at one point.")
app.command(tunnel)


@app.command
def analyse(
    file: Sources,
    /,
    *,
    to: Annotated[Path | None, Parameter(help="Save the result to this .json file, as a calibration.")] = None,
    report: Report = None,
    method: Method = USUAL,
    json: Json = False,
) -> None:
    """What each frequency tells about the distance between sources."""
    from plumefinder.separation.calibration import calibrate
    from plumefinder.separation.finding import Finding
    from plumefinder.separation.summary import of_analysis

    check_output(to, ".json")
    check_output(report, ".html", ".htm", extra="separation")
    analysis = method.analysis_of(file)
    content = asdict(Finding.of(analysis)) | analysis.as_json()
    if to or json:
        with naming(file):
            content["calibration"] = calibrate(analysis.recording, analysis.settings.window).model_dump()
    if to:
        write_output(to, dumps(content) + "\n")
    if report:
        from plumefinder.separation.report.page import report_html

        write_output(report, report_html(analysis))
    if json:
        print_json(content)
    else:
        print(*of_analysis(analysis), *(f"Wrote {path}." for path in (to, report) if path), sep="\n")


@app.command
def estimate(
    file: Path,
    /,
    *,
    calibration: CalibrationFile,
    channels: Annotated[tuple[str, str] | None, Parameter(allow_leading_hyphen=True)] = None,
    noise: Annotated[float | None, Parameter(validator=NOT_NEGATIVE)] = None,
    lag_s: Lag = 0.0,
    delay_s: Annotated[float, Parameter(validator=validators.Number(gt=-1e9, lt=1e9))] = 0.0,
    json: Json = False,
    options: Spelling = AS_WRITTEN,
) -> None:
    """The distance between two sources, with its 95% interval.

    Parameters
    ----------
    file
        A table of time_s and two signals, an .npz file, or a mission log.
    channels
        Which two signals, if there are more: by name, or by position in metres.
    noise
        The standard deviation of each sample's noise, in the signals' unit, beyond any that the calibration had.
        By default it is looked for.
    delay_s
        How much later the second channel reads than the first, beyond any delay in the calibration.
    """
    from plumefinder.separation import distance, summary
    from plumefinder.separation.calibration import read_calibration
    from plumefinder.separation.files import read_pair

    known, pair = read_calibration(calibration), read_pair(file, channels, options)
    with naming(file):
        found = distance.estimate(pair.undelayed(delay_s) if delay_s else pair, known, noise, lag_s)
    if json:
        print_json(found.as_json())
    else:
        print(*summary.of_distance(found), sep="\n")


@app.command
def sensor(
    *,
    calibration: CalibrationFile,
    noise_share: Annotated[float, Parameter(validator=NOT_NEGATIVE)],
    lag_s: Lag = 0.0,
    distance_m: Annotated[float | None, Parameter(validator=POSITIVE)] = None,
    duration_s: Annotated[float, Parameter(validator=POSITIVE)] = 60.0,
    json: Json = False,
) -> None:
    """What a sensor's lag and noise would cost in precision, in the calibration's plume.

    Parameters
    ----------
    noise_share
        The noise's standard deviation over the signal's, at the calibration's sampling rate.
    distance_m
        Between the sources. By default, the calibration's shortest.
    duration_s
        How long the sensor listens.
    """
    from plumefinder.separation import precision, summary, wording
    from plumefinder.separation.calibration import read_calibration

    known = read_calibration(calibration)
    distance_m = distance_m or known.distances_m[0]
    with naming(calibration):
        best = precision.of_sensor(known, distance_m, duration_s, noise_share, lag_s)
    if json:
        print_json({"distance_m": distance_m, "duration_s": duration_s, **asdict(best), "cost": best.cost})
    else:
        print(f"For sources {wording.length(distance_m)} apart, in {duration_s:g} s:")
        print(*summary.of_precision(best), sep="\n")


@app.command
def surrogate(
    kind: Literal["all_equal", "high", "high_white"],
    /,
    *,
    to: Path,
    sources: Annotated[int, Parameter(validator=validators.Number(gte=2, lte=64))] = 16,
    spacing_m: Annotated[float, Parameter(validator=POSITIVE)] = 0.0075,
    samples: Annotated[int, Parameter(validator=validators.Number(gte=16))] = 3001,
    rate_hz: Annotated[float, Parameter(validator=POSITIVE)] = 50.0,
    seed: Seed = 0,
) -> None:
    """Make signals whose information is known exactly (Tootonian et al., Table 2).

    Parameters
    ----------
    kind
        Every frequency tells the same; or the upper half tells more close up, with a plume's spectrum or a white one.
    to
        An .npz file, which also holds the truth, or a .csv file.
    """
    import numpy as np

    from plumefinder.separation.files import write_arrays, write_table
    from plumefinder.separation.surrogates import Surrogate, row_m

    check_output(to, ".npz", ".csv")
    recipe, positions_m = Surrogate(kind, rate_hz), row_m(sources, spacing_m)
    recording = recipe.draw(positions_m, samples, np.random.default_rng(seed))
    with writing(to):
        if to.suffix.lower() == ".csv":
            write_table(to, recording)
        else:
            frequencies_hz, distances_m = np.linspace(0, rate_hz / 2, 26)[1:], positions_m[1:] - positions_m[0]
            truth = recipe.information_per_m2(frequencies_hz, distances_m)
            write_arrays(
                to, recording, frequencies_hz=frequencies_hz, distances_m=distances_m, true_information_per_m2=truth
            )
    print(f"Wrote {to}: {sources} sources, {recording.duration_s:.4g} s at {rate_hz:g} Hz.")


app.command(distributions)
app.command(assumptions)
