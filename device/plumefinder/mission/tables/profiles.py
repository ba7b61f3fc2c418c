"""Instrument profiles: what a vendor's columns, units, sign conventions, quality flags and fill values mean.

Headings are spelt as `key_of` returns them. docs/surveys.md gives the source of each convention.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from plumefinder.mission.tables.headings import key_of


class Channel(StrEnum):
    """What a quality flag describes. The value is the flag's name in `--column`."""

    GAS = "gas_flag"
    WIND = "wind_flag"
    POSITION = "position_flag"


class Quality(Enum):
    VALID = auto()
    NOISY = auto()  # Usable, according to the vendor.
    ALARM = auto()  # A fault or a concentration alarm: evidence of gas, but never of clean air.
    INVALID = auto()
    UNKNOWN = auto()


class QualityFlag(NamedTuple):
    keys: str  # Alternative headings, separated by spaces.
    classify: Callable[[str], Quality]  # Called once for each distinct non-empty cell.
    channel: Channel | None = None  # None means the measurement that the file is read for.


class ProfileColumn(NamedTuple):
    quantity: str
    unit: str  # A leading minus sign reverses the axis.


@dataclass(frozen=True, slots=True)
class Profile:
    name: str
    signature: str = ""  # Headings separated by spaces. Any two of them identify the layout.
    columns: Mapping[str, ProfileColumn] = field(default_factory=dict)
    methane_unit: str = ""
    flags: tuple[QualityFlag, ...] = ()
    apparent_wind_keys: tuple[str, ...] = ()  # The anemometer's raw axes, in the vehicle's frame.
    fill_marker: str = ""  # A cell that contains this text has no value.

    @property
    def keys(self) -> set[str]:
        """Return the keys of all the headings that this profile interprets."""
        return {*self.columns, *self.apparent_wind_keys, *(key for flag in self.flags for key in flag.keys.split())}


LICOR_NOISY_BITS = 0x1F  # Laser adjustment, incomplete scan and start-up. Higher bits mean an invalid measurement.
PICARRO_REQUIRED_BITS = 0x03C3  # Ready, measuring, gas flowing, and the pressure and both temperatures locked.
PICARRO_FAULT_BITS = 0x6000  # Warming up, and system error.
LOS_GATOS_GOOD_FIT = 3
MIN_SATELLITE_COUNT, MIN_FIX_TYPE = 3, 2
FAULT_TEXT = re.compile(
    r"(?!no\b).*?\b(fault|fail|err|invalid|bad\b|warm|calibrating|zeroing|purg|not.?ready)", re.IGNORECASE
)


def _classify_number(classify: Callable[[float], Quality]) -> Callable[[str], Quality]:
    def classify_cell(cell: str) -> Quality:
        try:
            return classify(float(cell.replace(",", ".")))
        except (ValueError, OverflowError):
            return Quality.INVALID

    return classify_cell


def _require_number(is_valid: Callable[[float], bool]) -> Callable[[str], Quality]:
    return _classify_number(lambda value: Quality.VALID if is_valid(value) else Quality.INVALID)


def _reject_words(*words: str) -> Callable[[str], Quality]:
    return lambda cell: Quality.INVALID if cell.casefold() in words else Quality.VALID


def _classify_licor_diag(diag: float) -> Quality:
    return Quality.INVALID if int(diag) & ~LICOR_NOISY_BITS else Quality.NOISY if diag else Quality.VALID


def _is_picarro_measuring(status: float) -> bool:
    return int(status) & (PICARRO_REQUIRED_BITS | PICARRO_FAULT_BITS) == PICARRO_REQUIRED_BITS


def _classify_status_text(cell: str) -> Quality:
    return Quality.INVALID if FAULT_TEXT.match(cell.replace("_", " ")) else Quality.UNKNOWN


PROFILES = (
    Profile(
        "Picarro",
        "epochtime fracdayssincejan1 alarmstatus inststatus gpsabslat cavitypressure winddirsdev wswindlon",
        # The vector points to where the wind comes from.
        columns={"windn": ProfileColumn("wind_north", "-m/s"), "winde": ProfileColumn("wind_east", "-m/s")},
        methane_unit="ppm",
        flags=(
            QualityFlag("inststatus", _require_number(_is_picarro_measuring), Channel.GAS),
            QualityFlag(
                "alarmstatus", _classify_number(lambda bits: Quality.ALARM if bits else Quality.VALID), Channel.GAS
            ),
            QualityFlag("valvemask", _require_number(lambda mask: mask < 1e-3), Channel.GAS),
            QualityFlag("mpvposition solenoidvalves", _classify_status_text, Channel.GAS),
        ),
        apparent_wind_keys=("wswindlon", "wswindlat"),
        fill_marker="1.#",  # Windows prints NaN as 1.#QNAN or -1.#IND.
    ),
    Profile(
        "LI-COR",
        "datah seconds nanoseconds ndx diag",
        flags=(QualityFlag("diag", _classify_number(_classify_licor_diag), Channel.GAS),),
    ),
    Profile(
        "Los Gatos",
        "fitflag gasptorr rd0us miuvalve ch4ppm ch4dppm",
        flags=(
            QualityFlag("fitflag", _require_number(lambda fit: fit == LOS_GATOS_GOOD_FIT), Channel.GAS),
            QualityFlag("miuvalve", _classify_status_text, Channel.GAS),
        ),
    ),
    Profile(
        "Aeris",
        "inletnumber pmbars c2h6ppb",
        flags=(QualityFlag("inletnumber", _classify_status_text, Channel.GAS),),
    ),
    Profile(
        "ICOS",
        "dateutc timeutc dateloc timeloc samplingheight decimaldate",
        flags=(QualityFlag("flag", _reject_words("n", "k", "h"), Channel.GAS),),
    ),
)
GENERIC_FLAGS = (
    QualityFlag("diagsonic sonicdiag", _require_number(lambda diag: diag == 0), Channel.WIND),
    QualityFlag("windflag windqc windstatus sonicstatus anemometerstatus", _classify_status_text, Channel.WIND),
    QualityFlag(
        "satellites sats numsats numsv satellitesvisible osdgpsnum",
        _require_number(lambda count: count >= MIN_SATELLITE_COUNT),
        Channel.POSITION,
    ),
    QualityFlag(
        "fixtype gpsfixtype gpsrawintfixtype",
        lambda cell: Quality.INVALID if cell.isdecimal() and int(cell) < MIN_FIX_TYPE else Quality.VALID,
        Channel.POSITION,
    ),
    QualityFlag("gpsstatus gpsvalid", _reject_words("v", "void", "false", "no fix", "invalid"), Channel.POSITION),
    QualityFlag("gasflag gasstatus ch4flag ch4qc ch4status ch4diag", _classify_status_text, Channel.GAS),
    QualityFlag("valid isvalid datavalid", _reject_words("0", "0.0", "false", "no", "n")),
    QualityFlag(
        "status sensorstatus instrumentstatus statuscode errorcode diag diagnostic flag qc qcflag qualityflag",
        _classify_status_text,
    ),
)
GENERIC = Profile("generic")
OPTIONAL_KEYS = frozenset(Profile("", flags=GENERIC_FLAGS).keys.union(*(profile.keys for profile in PROFILES)))


def identify_profile(header: Iterable[str]) -> Profile:
    """Return the first profile with two of its signature headings in `header`, or `GENERIC`."""
    keys = set(map(key_of, header))
    return next((profile for profile in PROFILES if len(keys.intersection(profile.signature.split())) > 1), GENERIC)
