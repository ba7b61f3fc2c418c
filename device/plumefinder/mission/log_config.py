"""A config as a mission stores it: with every value resolved, so that a later default cannot change the mission."""

import json
import operator
from functools import cache, reduce
from importlib.resources import files
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import TypeAdapter

from plumefinder.model.config import Config
from plumefinder.model.tables import Table

# A [sensors.NAME] or [carriers.NAME] table has no defaults: it inherits each key that it does not set.
OVERRIDE_TABLES = ("sensors", "carriers")
# The Finder computes with these. The other tables only record how the unit was wired, so they are checked for
# types alone: a rule that a later release adds for live units must not reject a stored mission.
VALIDATED_KEYS = (
    *("gas", "estimator", "area", "source", "wind", "sensor", "carrier", "search", "site", "keep_out"),
    *OVERRIDE_TABLES,
)


def dump_config(config: Config) -> dict[str, Any]:
    """Return `config`, every resolved value as JSON, and `explicit_keys`, the dotted names of those that were set."""
    explicit = config.model_dump(mode="json", exclude_unset=True)
    overrides = {name: explicit.get(name, {}) for name in OVERRIDE_TABLES}
    return {"config": config.model_dump(mode="json") | overrides, "explicit_keys": _list_keys(explicit)}


def restore_config(content: dict[str, Any]) -> Config:
    """Return the config that `dump_config` stored, with the same `model_fields_set`. Raises ValueError or TypeError.

    Format 1 has no `explicit_keys`, and its `config` holds only the keys that were set.
    """
    stored = dict(content["config"])
    explicit_keys = set(content.get("explicit_keys", _list_keys(stored)))
    if unknown_keys := stored.keys() - Config.model_fields.keys():
        raise ValueError(f"the config has unknown keys: {', '.join(sorted(unknown_keys))}")
    values = fill_frozen_defaults(read_frozen_defaults(), stored)
    validated = Config.model_validate({name: values[name] for name in VALIDATED_KEYS})
    restored = {}
    for name in values.keys() & Config.model_fields.keys():
        value = getattr(validated, name)
        if isinstance(value, Table):
            table_values = dict(value) if name in VALIDATED_KEYS else _convert_types(type(value), values[name])
            set_keys = {key for key in table_values if f"{name}.{key}" in explicit_keys}
            value = type(value).model_construct(set_keys, **table_values)
        elif name not in VALIDATED_KEYS:
            value = _convert_types(Config, {name: values[name]})[name]
        restored[name] = value
    return Config.model_construct(explicit_keys & restored.keys(), **restored)


@cache
def read_frozen_defaults() -> dict[str, Any]:
    """Return the value of each config key for a stored mission that lacks the key. Callers must not modify it.

    These are format 1's defaults, and never change. A key that is added to the config gets the value that reproduces
    the behaviour from before it existed.
    """
    return json.loads(files(__package__).joinpath("frozen_defaults.json").read_bytes())


def fill_frozen_defaults(defaults: dict[str, Any], stored: dict[str, Any]) -> dict[str, Any]:
    """Return `stored`, with each key that it or one of its tables lacks taken from `defaults`."""
    tables = {name: table | stored[name] for name, table in defaults.items() if type(table) is dict and name in stored}
    return defaults | stored | tables


def _list_keys(values: dict[str, Any]) -> list[str]:
    tables = {name: table for name, table in values.items() if isinstance(table, dict) and name not in OVERRIDE_TABLES}
    return [*values, *(f"{name}.{key}" for name, table in tables.items() for key in table)]


def _convert_types(table_type: type[Table], values: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _get_adapter(_remove_constraints(field.annotation)).validate_python(values[key])
        for key, field in table_type.model_fields.items()
        if key in values
    }


@cache
def _get_adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation)


def _remove_constraints(annotation: Any) -> Any:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _remove_constraints(arguments[0])
    if origin is Literal:
        return type(arguments[0])
    if origin in (Union, UnionType):  # These are two types before Python 3.14.
        return reduce(operator.or_, map(_remove_constraints, arguments))
    return origin[tuple(map(_remove_constraints, arguments))] if origin else annotation
