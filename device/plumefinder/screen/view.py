"""Everything that one frame shows, already decided and worded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from plumefinder.model.arrays import Floats
from plumefinder.model.config import Area, KeepOut
from plumefinder.model.state import Outline, Source


class Page(Enum):
    NOTICE = auto()
    NEEDLE = auto()
    MAP = auto()
    ANTENNA = auto()
    SOURCE = auto()
    NOTES = auto()
    HEALTH = auto()
    PROBLEM = auto()


class Urgency(Enum):
    NONE = auto()
    DOUBT = auto()
    FAULT = auto()
    GAS = auto()


@dataclass(frozen=True, slots=True)
class Needle:
    angle_deg: float  # Clockwise from the top of the screen.
    leads_out: bool
    is_north_up: bool  # The unit does not know which way it points.
    leaks: tuple[tuple[str, float], ...] = ()  # Each located leak's mark and angle. With any, the needle searches on.


@dataclass(frozen=True, slots=True)
class MenuView:
    title: str
    items: tuple[str, ...]
    selected: int


@dataclass(frozen=True, slots=True, eq=False)
class Chart:
    area: Area
    track: Sequence[tuple[float, float, float]]  # East, north, ppm.
    noise_ppm: float
    samples_m: Floats | None
    sources: Mapping[str, Source]  # By mark.
    flammable_zones_m: Sequence[Outline]
    larger_area: Area | None
    zones: Sequence[KeepOut]
    here_m: tuple[float, float] | None
    facing_deg: float | None
    hits_m: Sequence[tuple[float, float]] = ()
    has_gas_sensor: bool = True
    alarm_zones_m: Sequence[Floats] = ()


@dataclass(frozen=True, slots=True)
class Hits:
    recent: str  # How many in the last minute.
    is_fresh: bool  # One has just come.


@dataclass(frozen=True, slots=True, eq=False)
class Traces:
    heights: Floats  # [sample, channel], from -1 to 1.
    hit_places: Sequence[float]  # From 0 at the left to 1 at the right.
    health: Sequence[tuple[str, bool]]  # For each channel: a word, and whether that is good.
    caption: str


@dataclass(frozen=True, slots=True)
class View:
    page: Page
    banner: str
    urgency: Urgency = Urgency.NONE
    gas: str = ""
    ppm: str = "----"
    percent_lel: str = "----"
    leak: tuple[str, str] | None = None  # Two short lines.
    needle: Needle | None = None
    line: str = ""
    labels: tuple[str, str, str] = ("", "", "")
    battery_percent: float | None = None
    rows: tuple[tuple[str, str], ...] = ()
    text: str = ""
    chart: Chart | None = None
    menu: MenuView | None = None
    has_gas_sensor: bool = True
    stands: bool = False  # The search is running, and its advice is to stay.
    hits: Hits | None = None  # With an antenna.
    traces: Traces | None = None
