"""Reads a config from TOML, and turns each way that can fail into one message."""

import math
import os
import re
import tomllib
from contextlib import suppress

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from plumefinder.model.config import Config
from plumefinder.model.errors import InputError
from plumefinder.model.gases import GASES
from plumefinder.model.text_file import read_text

MAX_CONFIG_BYTES = 1_000_000
SALVAGED_LINES = 300


def load_config(path: str | os.PathLike[str] | None = None) -> Config:
    """The config in a TOML file, or the defaults without one."""
    if path is None:
        return Config()
    try:
        return Config.model_validate(tomllib.loads(read_text(path, MAX_CONFIG_BYTES)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path}: not valid TOML: {error}. "
            "Write each line as key = value, with text in straight quotes and a decimal point in numbers."
        ) from error
    except ValidationError as error:
        raise InputError(f"{path}, {explain(error.errors()[0])}") from error


def salvage_config(path: str | os.PathLike[str] | None) -> tuple[Config, str | None]:
    """For a unit, which must sound its alarms whatever else is wrong: the keys that are sound, and the problem."""
    try:
        return load_config(path), None
    except InputError as error:
        problem = str(error).removeprefix(f"{path}").lstrip(",: ")
    lines, sound = [], Config()
    with suppress(InputError):
        lines = read_text(path or "", MAX_CONFIG_BYTES).splitlines()[:SALVAGED_LINES]
    kept, is_table_sound = "", True
    for line in lines:
        is_header = line.lstrip().startswith("[")
        if is_table_sound or is_header:
            try:
                sound = Config.model_validate(tomllib.loads(f"{kept}\n{line}"))
                kept, is_table_sound = f"{kept}\n{line}", True
            except ValueError:
                is_table_sound &= not is_header
    if "gas" not in sound.model_fields_set and any(re.match(r"\s*gas\s*=", line) for line in lines):
        # The gas is unknown, so the alarms take the one that burns soonest.
        sound = sound.model_copy(update={"gas": min(GASES, key=lambda name: GASES[name].lel_ppm or math.inf)})
    return _with_most_sensitive_scale(sound, lines), problem


def _with_most_sensitive_scale(config: Config, lines: list[str]) -> Config:
    """A line that gave the sensor's unit or scale may have been dropped, and the defaults would then alarm later."""
    hardware, values = config.gas_sensor, [line.partition("#")[0].partition("=")[2].lower() for line in lines]
    changes = {
        key: value
        for key, value, pattern in (("unit", "percent_lel", r"(?<![a-z])lel\b"), ("lel_scale", "iec", r"\biec\b"))
        if key not in hardware.model_fields_set and any(re.search(pattern, text) for text in values)
    }
    return config.model_copy(update={"gas_sensor": hardware.model_copy(update=changes)}) if changes else config


def explain(problem: ErrorDetails) -> str:
    names = [part for part in problem["loc"] if isinstance(part, str)]
    given = problem["input"]
    if problem["type"] == "value_error":
        in_table = isinstance(given, dict)
        cause = str(problem["ctx"]["error"])
    else:
        in_table = False
        cause = _cause(problem)
    tables, key = (names, "") if in_table else (names[:-1], names[-1])
    place = f"[{'.'.join(tables)}] {key}".strip() if tables else key or "top level"
    return f"{place}: {cause}"


def _cause(problem: ErrorDetails) -> str:
    kind, given = problem["type"], problem["input"]
    if kind == "missing" and isinstance(given, dict):
        return "this key is missing. Add it."
    if kind in ("missing", "tuple_type", "too_long"):
        return f"{given!r} is not a pair. Write a range as [low, high], and a known value twice."
    if kind in ("model_type", "dict_type"):
        return f"{given!r} is not a table. Write its name in square brackets, with its keys below."
    return f"{given!r} is not allowed. {problem['msg'].replace('Input should', 'It must')}."
