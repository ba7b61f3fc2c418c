"""plumefinder eag"""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter, validators

from plumefinder.cli.output import Json, check_output, print_json, write_output
from plumefinder.cli.table_options import Spelling
from plumefinder.mission.tables.options import AS_WRITTEN
from plumefinder.model.errors import InputError, naming

if TYPE_CHECKING:
    from plumefinder.mission.eag_file import EagFile
    from plumefinder.signals.sampling import Recording

TrainingFile = Annotated[Path | None, Parameter(help="For antenna voltages: a .json file from plumefinder eag train.")]
FalseAlarms = Annotated[
    float,
    Parameter(help="How many hits a minute noise alone may give.", validator=validators.Number(gte=0.001, lte=60)),
]
Span = tuple[float, float] | None

app = App(name="eag", help="Detect odour hits in recordings of insect antennae.")


@app.command
def train(
    file: Path,
    /,
    *,
    to: Path,
    background: Path | None = None,
    background_s: Span = None,
    waved_s: Span = None,
    json: Json = False,
    options: Spelling = AS_WRITTEN,
) -> None:
    """Learn each antenna's response from clean air and a waved source, or from marked stimuli.

    Parameters
    ----------
    file
        A recording with responses in it: a table of time_s and eag_v, or a Syntech AutoSpike export.
    to
        The .json file to write.
    background
        A recording of clean air, if that is a file of its own.
    background_s
        From and to, in seconds after the first sample: when the air was clean.
    waved_s
        Likewise, when the source was waved or puffed. By default, the whole file.
    """
    from plumefinder.mission.eag_file import read_eag
    from plumefinder.signals import training

    check_output(to, ".json")
    waved = read_eag(file, options)
    clean = read_eag(background, options) if background else waved
    onsets_s = waved.onsets_s if waved.onsets_s is not None and len(waved.onsets_s) else None
    if not (background or background_s):
        if onsets_s is None:
            raise InputError(
                f"{file}: no stimulus is marked, so clean air must be named. "
                "Give --background-s FROM TO, or --background FILE."
            )
        background_s = waved_s
    with naming(file):
        learnt = training.train(_during(clean, background_s), _during(waved, waved_s), onsets_s)
    write_output(to, learnt.model_dump_json() + "\n")
    channels = {
        name: each and {"polarity": "positive" if each.peak_v > 0 else "negative", "size_over_noise": each.size}
        for name, each in zip(waved.names, learnt.responses, strict=True)
    }
    notes = [*waved.notes, *(f"{background}: {note}" for note in clean.notes if background)]
    if json:
        print_json({"whiffs": learnt.whiffs, "channels": channels, "columns": _columns(waved), "notes": notes})
        return
    print(f"Trained on {learnt.whiffs} whiffs, and saved to {to}.")
    for name, each in channels.items():
        found = f"{each['polarity']}, {each['size_over_noise']:.1f} × the noise" if each else "no response"
        print(f"  {name}  {found}")
    _print_notes(waved, notes)


def _columns(file: "EagFile") -> list[dict[str, str]]:
    return [asdict(column) for column in file.columns]


def _print_notes(file: "EagFile", notes: Sequence[str]) -> None:
    if file.columns:
        print("Read: " + "; ".join(f"{column.quantity} from {column.text}" for column in file.columns) + ".")
    print(*notes, sep="\n", end="\n" * bool(notes))


def _during(file: "EagFile", span_s: Span) -> "Recording":
    first_s, last_s = file.recording.times_s[[0, -1]].tolist()
    if span_s is None:
        return file.recording
    if not 0.0 <= span_s[0] < min(span_s[1], last_s - first_s):
        raise InputError(
            f"{span_s[0]:g} to {span_s[1]:g} s is no part of the recording. "
            f"Give FROM and TO between 0 and {last_s - first_s:.0f}."
        )
    return file.recording.between(first_s + span_s[0], first_s + span_s[1])


@app.command
def detect(
    file: Path,
    /,
    *,
    training: TrainingFile = None,
    false_alarms_per_min: FalseAlarms = 0.2,
    to: Path | None = None,
    json: Json = False,
    options: Spelling = AS_WRITTEN,
) -> None:
    """List a recording's hits, and each channel's health.

    Parameters
    ----------
    file
        A table of time_s and eag_v, or eag_1_v, eag_2_v and so on; or a Syntech AutoSpike export.
    to
        Also write the hits' times to this .csv file.
    """
    from plumefinder.mission import eag_hits
    from plumefinder.mission.eag_file import read_eag

    check_output(to, ".csv")
    if to and to.exists() and file.exists() and to.samefile(file):
        raise InputError(f"{to}: this is the recording itself. Give another name for the hits.")
    learnt = eag_hits.read_training(training)
    recorded = read_eag(file, options)
    found = eag_hits.detect(recorded, learnt, false_alarms_per_min)
    hits_s, watched_s = found.hits_s.round(3).tolist(), len(found.watched_s)
    if to:
        write_output(to, "time_s,hit\n" + "".join(f"{hit_s},1\n" for hit_s in hits_s))
    if json:
        facts = {"hits_s": hits_s, "watched_s": watched_s, "false_alarms_per_min": false_alarms_per_min}
        print_json(facts | {"health": found.health, "columns": _columns(recorded), "notes": found.notes})
        return
    by_chance = false_alarms_per_min * watched_s / 60.0
    print(f"Hits: {len(hits_s):,} in {watched_s:,} s watched. Noise alone would give about {by_chance:.1f}.")
    for name, shares in found.health.items():
        print(f"  {name}  " + ", ".join(f"{state} {share:.0%}" for state, share in shares.items() if share >= 0.005))
    if hits_s and not to:
        print("At (s): " + " ".join(f"{hit_s:.2f}" for hit_s in hits_s))
    _print_notes(recorded, found.notes)
