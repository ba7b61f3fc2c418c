"""The JSON Schema of each topic of a mission log, in the subset that MCAP viewers parse."""

import json
from functools import cache
from typing import Any, TypedDict, get_args

from pydantic import TypeAdapter

from plumefinder.mission.log_location import LOCATION_SCHEMA_NAME, LOCATION_TOPIC, LocationFix
from plumefinder.model.config import Config
from plumefinder.model.events import Event
from plumefinder.model.frame import Origin
from plumefinder.model.reading import Reading
from plumefinder.model.state import State

JsonSchema = dict[str, Any]

# Lichtblick rejects a channel whose schema has a list of types, and does not read "$ref". In draft 7, "$ref" overrides
# its sibling keywords. So a field that may be null has a "type" for the viewer, and a "$ref" for validators.
_DIALECT = "http://json-schema.org/draft-07/schema#"
_NULLABLE_DEFINITIONS = {
    f"nullable_{name}": {"type": [name, "null"]}
    for name in ("number", "integer", "string", "boolean", "array", "object")
}


class _Search(TypedDict):
    config: Config
    explicit_keys: list[str]
    seed: int
    origin: Origin


class _EventType(TypedDict):
    type: str


class _Checkpoint(TypedDict):
    utc: str | None
    latitude: float
    longitude: float


class _Sample(TypedDict):
    condition: str
    ppm: float | None
    percent_lel: float | None
    bump_test: bool


class _Alert(TypedDict):
    alert: str
    faults: dict[str, str]


class _Note(TypedDict):
    unit: str
    operator: str
    steering: str
    tak: str
    bump_test: str
    last_bump_test: str
    outcome: str
    orders: int
    reports_its_alarm_as: str


class _Antenna(TypedDict):
    time_s: float
    offsets_us: str
    counts: str
    volts_per_count: float
    missed: int


class _Hit(TypedDict):
    time_s: float
    training: bool


class _Channels(TypedDict):
    health: list[str]


_EVENT_TYPES = (_EventType, *get_args(Event))
_MESSAGE_TYPES: dict[str, tuple[Any, ...]] = {
    "search": (_Search,),
    "carried": (Reading, *_EVENT_TYPES),
    "reading": (Reading,),
    "event": _EVENT_TYPES,
    "heard": (),  # Its keys are the names of teammates.
    "checkpoint": (_Checkpoint,),
    "state": (State,),
    "sample": (_Sample,),
    "alert": (_Alert,),
    "note": (_Note,),
    "antenna": (_Antenna,),
    "hit": (_Hit,),
    "channels": (_Channels,),
    LOCATION_TOPIC: (LocationFix,),
}


@cache
def build_schema(topic: str) -> tuple[str, bytes]:
    """Return the name and the encoded JSON Schema of a topic's messages."""
    alternatives: dict[str, list[JsonSchema | None]] = {}
    for message_type in _MESSAGE_TYPES[topic]:
        schema = TypeAdapter(message_type).json_schema(mode="serialization")
        for name, field in schema["properties"].items():
            alternatives.setdefault(name, []).append(_simplify(field, schema.get("$defs", {})))
    properties = {name: merged for name, fields in alternatives.items() if (merged := _merge(fields))}
    text = json.dumps(properties)
    definitions = {name: definition for name, definition in _NULLABLE_DEFINITIONS.items() if name in text}
    schema = {"$schema": _DIALECT, "type": "object", "properties": properties, "definitions": definitions}
    name = LOCATION_SCHEMA_NAME if topic == LOCATION_TOPIC else f"plumefinder.{topic.capitalize()}"
    return name, json.dumps(schema, separators=(",", ":")).encode()


def _simplify(schema: JsonSchema, definitions: JsonSchema) -> JsonSchema | None:
    """Return the type and the fields alone, or None for what a viewer cannot represent, such as nested arrays."""
    if "$ref" in schema:
        return _simplify(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        options = [option for option in schema["anyOf"] if option.get("type") != "null"]
        merged = _merge([_simplify(option, definitions) for option in options])
        if merged and len(options) < len(schema["anyOf"]):
            return merged | {"$ref": f"#/definitions/nullable_{merged['type']}"}
        return merged
    match schema.get("type"):
        case "object":
            fields = {name: _simplify(field, definitions) for name, field in schema.get("properties", {}).items()}
            return {"type": "object", "properties": {name: field for name, field in fields.items() if field}}
        case "array":
            item_schemas = schema.get("prefixItems") or [schema.get("items", {})]
            items = _merge([_simplify(item, definitions) for item in item_schemas])
            return {"type": "array", "items": items} if items and items["type"] != "array" else None
        case str(name):
            return {"type": name}
    return None


def _merge(alternatives: list[JsonSchema | None]) -> JsonSchema | None:
    """Return one schema for all alternatives, or None if they differ in more than being nullable."""
    merged: JsonSchema = {}
    for schema in alternatives:
        if schema is None or any(merged.get(keyword, value) != value for keyword, value in schema.items()):
            return None
        merged |= schema
    return merged
