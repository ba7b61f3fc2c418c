"""What the commands share: options, progress, and the printing and saving of results."""

import json
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO

from cyclopts import Parameter, validators

from plumefinder.model.atomic_file import open_atomic
from plumefinder.model.errors import InputError

if TYPE_CHECKING:
    from plumefinder.mission.result import Result

Json = Annotated[bool, Parameter(help="Print one JSON object and nothing else.")]
Seed = Annotated[int, Parameter(help="The same seed gives the same result.", validator=validators.Number(gte=0))]
Report = Annotated[Path | None, Parameter(help="Also write a self-contained HTML page here.")]

EXTRAS = {
    "report": ("jinja2", "matplotlib"),
    "bench": ("matplotlib", "scipy", "stonesoup", "xlsxwriter"),
    "separation": ("jinja2", "matplotlib", "scipy"),
    "export": ("fastkml",),
    "drone": ("pymavlink",),
    "team": ("aiomqtt",),
    "tak": ("pytak",),
    "station": ("aiomqtt", "aiohttp", "xstatic", "shapely"),
}
PIPED_PROGRESS_S = 5.0


def require_extra(extra: str) -> None:
    if not all(map(find_spec, EXTRAS[extra])):
        # A bare pip may be another Python's, as on a unit.
        command = f'{shlex.quote(sys.executable)} -m pip install ".[{extra}]"'
        raise InputError(f'This needs the "{extra}" extra. In the source folder, run: {command}')


def check_output(path: Path | None, *suffixes: str, extra: str | None = None) -> None:
    """Refuse before the work, not after. The suffix also keeps a slip from overwriting a survey."""
    if path is None:
        return
    if extra:
        require_extra(extra)
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the wrong kind of file to write. Give a name that ends in {suffixes[0]}.")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist. Create it, or choose another.")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}. Choose another place.") from error


@contextmanager
def open_output(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` atomically. A failure leaves the previous file unchanged."""
    with writing(path), open_atomic(path) as file:
        yield file


def write_output(path: Path, content: str | bytes) -> None:
    """Replace `path` atomically. Text is encoded as UTF-8, with its line endings unchanged."""
    with open_output(path) as file:
        # A file name that is not UTF-8 reaches a report as lone surrogates.
        file.write(content.encode(errors="replace") if isinstance(content, str) else content)


@contextmanager
def progress_shown(task: str) -> Iterator[Callable[[float], None]]:
    """On standard error: a bar on a terminal, or else a line every few seconds."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn

        columns = (SpinnerColumn(), *Progress.get_default_columns()[:3])
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            job = bar.add_task(task, total=1.0)
            yield lambda share: bar.update(job, completed=share)
        return
    due_s = time.monotonic() + PIPED_PROGRESS_S

    def show(share: float) -> None:
        nonlocal due_s
        if time.monotonic() >= due_s:
            due_s = time.monotonic() + PIPED_PROGRESS_S
            print(f"{task}: {share:.0%}", file=sys.stderr)

    yield show


def print_json(content: dict[str, Any]) -> None:
    print(json.dumps(content, indent=2, allow_nan=False))


def deliver(result: "Result", as_json: bool, report: Path | None, more_json: dict[str, Any]) -> None:
    if report:
        from plumefinder.mission.report import report_html

        write_output(report, report_html(result))
    if as_json:
        print_json(result.as_json() | more_json)
        return
    facts = result.facts + ([("Report", str(report))] if report else [])
    width = max(len(label) for label, _ in facts)
    lines = [result.headline, *(f"Warning: {warning}" for warning in result.warnings)]
    lines += [f"Caution: {caution}" for caution in result.state.cautions]
    lines += [*(f"  {label:{width}}  {text}" for label, text in facts), *result.notes]
    if result.larger_area_toml:
        lines += ["To search a larger area, put this in the config:", result.larger_area_toml]
    print("\n".join(lines))
