"""A command that fails while writing leaves the previous file unchanged."""

import errno
import os
import resource
import stat
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from matplotlib.figure import Figure

from logs import write_log
from plumefinder.cli import bench
from plumefinder.model.atomic_file import open_atomic, write_atomic
from plumefinder.model.errors import InputError

PREVIOUS_CONTENT = b"the previous content"


@contextmanager
def limit_file_size(size_bytes):
    """The kernel fails each write past this size, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(
    "command_line",
    [
        "export mission.mcap --to output.csv",
        "export mission.mcap --to output.kml",
        "report mission.mcap --to output.html",
        "locate mission.mcap --to output.geojson",
        "locate mission.mcap --readings-to output.csv",
        "replay mission.mcap --report output.html",
        "separation surrogate high --to output.npz",
        "separation surrogate high --to output.csv",
        "separation analyse sources.npz --to output.json",
    ],
)
def test_failed_write_preserves_previous_output(command, tmp_path, monkeypatch, command_line):
    monkeypatch.chdir(tmp_path)
    write_log(tmp_path / "mission.mcap", readings=12)
    command("separation", "surrogate", "high", "--to", "sources.npz", "--sources", 4, "--samples", 600, "--rate-hz", 12)
    arguments = command_line.split()
    output_path = Path(arguments[-1])
    output_path.write_bytes(PREVIOUS_CONTENT)
    command(*arguments)  # This also fills the kernel cache, which the limit would prevent.
    assert output_path.stat().st_size > 100
    output_path.write_bytes(PREVIOUS_CONTENT)

    with limit_file_size(100):
        message = command.refusal(*arguments)

    assert f"{output_path}: cannot be written: {os.strerror(errno.EFBIG)}" in message
    assert output_path.read_bytes() == PREVIOUS_CONTENT
    assert {path.name for path in tmp_path.iterdir()} == {"mission.mcap", "sources.npz", output_path.name}


def test_failed_benchmark_figure_preserves_previous_output(tmp_path):
    (output_path := tmp_path / "figure.png").write_bytes(PREVIOUS_CONTENT)
    with limit_file_size(100), pytest.raises(InputError, match="cannot be written"):
        bench._run(lambda _: SimpleNamespace(figure=Figure()), output_path, as_json=True)
    assert output_path.read_bytes() == PREVIOUS_CONTENT


def test_interrupted_write_creates_no_file(tmp_path):
    with pytest.raises(KeyboardInterrupt), open_atomic(tmp_path / "output") as file:
        file.write(b"partial")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_replacement_follows_symbolic_link_and_keeps_permissions(tmp_path):
    target_path, link_path = tmp_path / ("x" * 255), tmp_path / "link"
    target_path.write_bytes(PREVIOUS_CONTENT)
    target_path.chmod(0o640)
    link_path.symlink_to(target_path.name)
    write_atomic(link_path, b"new")
    assert (link_path.is_symlink(), target_path.read_bytes()) == (True, b"new")
    assert stat.S_IMODE(target_path.stat().st_mode) == 0o640


def test_new_file_has_permissions_of_umask(tmp_path):
    (tmp_path / "reference").write_bytes(b"")
    write_atomic(tmp_path / "output", b"")
    assert (tmp_path / "output").stat().st_mode == (tmp_path / "reference").stat().st_mode


def test_named_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(pipe_path := tmp_path / "output.csv")
    with os.fdopen(os.open(pipe_path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomic(pipe_path, b"new")
        assert (reader.read(), pipe_path.is_fifo()) == (b"new", True)
