"""The mission log's messages: JSON in MCAP. docs/log.md describes them."""

import json
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, get_args

from pydantic import TypeAdapter

from plumefinder.mission.log_config import dump_config, fill_frozen_defaults, read_frozen_defaults, restore_config
from plumefinder.model.config import Config
from plumefinder.model.events import Event, Joined, SetWind
from plumefinder.model.frame import Origin
from plumefinder.model.reading import Reading
from plumefinder.model.state import State

FORMAT_VERSION = 2
VERSION_KEY = "format_version"
METADATA_NAME = "plumefinder"
ANTENNA_TOPICS = ("antenna", "hit", "channels")
SEARCH_TOPICS = ("search", "carried", "reading", "event", "heard", "checkpoint")
TOPICS = (*SEARCH_TOPICS, "state", "sample", "alert", "note", *ANTENNA_TOPICS)
EVENT_TYPES = {kind.__name__: kind for kind in get_args(Event)}
_READING_FIELDS = [field.name for field in fields(Reading)]

Entry = Reading | Event  # What the Finder consumes.
Content = dict[str, Any]
Marks = dict[str, tuple[str, int]]  # For each teammate: its stream, and how many of those readings were taken.


@dataclass(frozen=True, slots=True)
class Search:
    """What a Finder is built from."""

    config: Config
    seed: int
    origin: Origin

    def as_content(self) -> Content:
        return dump_config(self.config) | {"seed": self.seed, "origin": asdict(self.origin)}

    @classmethod
    def of(cls, content: Content) -> "Search":
        return cls(restore_config(content), content["seed"], Origin(**content["origin"]))


def entry_content(entry: Entry) -> Content:
    if isinstance(entry, Reading):
        return {name: value for name in _READING_FIELDS if (value := getattr(entry, name)) is not None}
    return {"type": type(entry).__name__, **entry.model_dump(mode="json")}


def entry_of(content: Content) -> Entry:
    if "type" not in content:
        return Reading(**content)
    event_type, defaults = EVENT_TYPES[content["type"]], read_frozen_defaults()
    values = {key: value for key, value in content.items() if key != "type"}
    # An event is logged with every key, but these hold config tables, to which a later release may add one.
    if event_type is SetWind:
        values = defaults["wind"] | values
    elif event_type is Joined:
        values = fill_frozen_defaults({name: defaults[name] for name in ("sensor", "carrier")}, values)
    event: Event = event_type(**values)
    return event


def state_content(state: State) -> Content:
    # Zones go to the millimetre: in full, they would be most of the log.
    zones_m = [
        [[round(float(value_m), 3) for value_m in corner] for corner in zone] for zone in state.flammable_zones_m
    ]
    area = state.larger_area and state.larger_area.model_dump(mode="json")
    return asdict(replace(state, flammable_zones_m=(), larger_area=None)) | {
        "flammable_zones_m": zones_m,
        "larger_area": area,
    }


def parse_state(content: Content, config: Config) -> State:
    """Return a logged state of a search with `config`. Raises ValueError."""
    state = TypeAdapter(State).validate_python(content)
    if state.ruled_out_g_per_s is not None and state.ruled_out_below_m is None:
        # Format 1 logged no height. Its rate covered the source heights of the config.
        return replace(state, ruled_out_below_m=config.source.height_m[1])
    return state


def matches_logged_state(state: State, logged: Content) -> bool:
    """Return whether `state` equals `logged` in every field that the log holds. An older log lacks newer fields."""
    return _includes(json.loads(json.dumps(state_content(state))), logged)


def _includes(actual: object, expected: object) -> bool:
    if actual == expected:
        return True
    if isinstance(actual, dict) and isinstance(expected, dict):
        return all(key in actual and _includes(actual[key], value) for key, value in expected.items())
    if isinstance(actual, list) and isinstance(expected, list):
        return len(actual) == len(expected) and all(map(_includes, actual, expected))
    return False
