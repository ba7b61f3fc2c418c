"""A run's files. Each appears whole or not at all, and names the tunnel that it came from."""

import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from plumefinder.model.atomic_file import open_atomic
from plumefinder.model.errors import InputError
from plumefinder.separation.tunnel.config import Tunnel


def save(path: Path, tunnel: Tunnel, arrays: Mapping[str, Any]) -> None:
    with open_atomic(path) as file:
        np.savez(file, tunnel=tunnel.model_dump_json(), **arrays)


def load(path: Path, tunnel: Tunnel, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, Any]:
    """The arrays with these names, if they have these shapes and came from this tunnel."""
    try:
        with path.open("rb") as file, np.load(file) as saved:
            differences = _differences(Tunnel.model_validate_json(str(saved["tunnel"])), tunnel)
            arrays = {} if differences else {name: saved[name] for name in shapes}
        if any(array.shape != shapes[name] for name, array in arrays.items()):
            raise ValueError("the shapes differ")
    except (OSError, EOFError, KeyError, TypeError, ValueError, BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: damaged, or not from a tunnel. Delete it to start again.") from error
    if differences:
        raise InputError(
            f"{path}: this is from another tunnel, which differs in {', '.join(differences)}. "
            "Give the config that it was started with, or choose another folder."
        )
    return arrays


def _differences(first: Tunnel, second: Tunnel) -> list[str]:
    # As JSON, where the order of rows and probes counts.
    return [
        f"[{table}]"
        for table in Tunnel.model_fields
        if first.model_dump_json(include={table}) != second.model_dump_json(include={table})
    ]
