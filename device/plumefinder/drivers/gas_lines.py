"""Decodes an instrument's lines of text into gas samples, checking each line's own label and unit."""

import math
import re
from enum import Enum, IntEnum, StrEnum, auto
from typing import NamedTuple

from plumefinder.drivers.samples import Condition, GasSample
from plumefinder.model.gases import GASES, PURE_GAS_PPM
from plumefinder.model.hardware import GasSensor, get_ppm_per_percent_lel

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
LABELED_NUMBER = re.compile(
    rf"(?:(?P<label>[A-Za-z%][ -9;<>-~]*)[:=]\s*)?(?P<number>{NUMBER})\s*"
    r"(?P<suffix>[A-Za-z%][!-~]*(?: [A-Za-z][\w/]*)?)?"
)
FIELD_SEPARATOR = re.compile(r"\s*[,;\t]\s*|\s+")
WORD = re.compile(r"v/v|[a-z][a-z\d]*|%")
MAX_SKIPPED_LINES = 20  # Lines of other quantities that an instrument may print between two gas readings.
UNDER_RANGE_PERCENT_LEL = -5.0
# One reading in two units may differ by the LEL scale (5.0 or 4.4 %vol), and by rounding to 1 %LEL.
UNIT_TOLERANCE_RATIO, UNIT_TOLERANCE_PPM = 1.2, 500.0


class LineUnit(StrEnum):
    PPM = "ppm"
    PPB = "ppb"
    PERCENT_VOLUME = "%vol"
    PERCENT_LEL = "%LEL"
    PERCENT = "%"  # Either of the two above.


class Label(Enum):
    GAS = auto()
    UNKNOWN = auto()
    OTHER_QUANTITY = auto()


class Priority(IntEnum):
    """Of an instrument's alternating lines, the one with the highest priority is the gas reading."""

    GENERIC_LABEL = auto()  # `Level: 3`
    UNSPECIFIED_GAS = auto()  # `12.5`, `Gas: 12.5`
    OTHER_SCALE = auto()  # `LEL: 16`, if the configured unit is ppm.
    CONVERTED_UNIT = auto()  # `1.2 %vol`, if the configured unit is ppm.
    EXPLICIT = auto()  # `CH4: 12.5`, `12.5 ppm`


UNIT_WORDS = {
    **dict.fromkeys(("ppm", "ppmv"), LineUnit.PPM),
    **dict.fromkeys(("ppb", "ppbv"), LineUnit.PPB),
    **dict.fromkeys(("vol", "v/v"), LineUnit.PERCENT_VOLUME),
    **dict.fromkeys(("lel", "lfl"), LineUnit.PERCENT_LEL),
    **dict.fromkeys(("%", "percent", "pct"), LineUnit.PERCENT),
}
PPM_PER_UNIT = {LineUnit.PPM: 1.0, LineUnit.PPB: 1e-3, LineUnit.PERCENT_VOLUME: 1e4}
GAS_WORDS = {
    "methane": "methane ch4 natural",
    "hydrogen": "hydrogen h2",
    "ethane": "ethane c2h6",
    "propane": "propane c3h8 lpg",
    "butane": "butane c4h10 lpg",
    "pentane": "pentane c5h12",
    "sulfur_dioxide": "sulfur sulphur dioxide so2",
}
GENERIC_GAS_WORDS = frozenset({"gas", "conc", "concentration"})
GENERIC_WORDS = GENERIC_GAS_WORDS | {"value", "reading", "level", "dry", "wet"}
OTHER_QUANTITY_NAMES = frozenset(
    {"adc", "analog", "voltage", "rs", "r0", "ro", "ratio", "resistance", "temp", "temperature", "humidity"}
    | {"pressure", "co", "co2", "o2", "h2o"}
)
OTHER_QUANTITY_WORDS = OTHER_QUANTITY_NAMES.union(
    {"count", "counts", "v", "mv", "volt", "volts", "ma", "ohm", "ohms", "kohm", "mg", "ug", "m3", "rh", "hpa", "kpa"}
)
TRAILING_UNIT_WORDS = OTHER_QUANTITY_WORDS.union(UNIT_WORDS, {"c", "f"})


class LabeledNumber(NamedTuple):
    label: str
    number: float
    suffix: str
    ambiguous_label: str = ""  # Either this number's label or the previous number's unit.

    @property
    def words(self) -> frozenset[str]:
        return frozenset(split_words(f"{self.label} {self.suffix}"))


class PrimaryReading(NamedTuple):
    priority: Priority
    words: frozenset[str]
    value: float


class GasLineDecoder:
    """`settings.unit` is the unit of a bare number, and of every sample's value."""

    def __init__(self, settings: GasSensor, gas_name: str) -> None:
        self._column = settings.column
        self._unit = LineUnit.PPM if settings.unit == "ppm" else LineUnit.PERCENT_LEL
        self._ppm_per_unit = dict(PPM_PER_UNIT)
        if ppm_per_percent_lel := get_ppm_per_percent_lel(gas_name, settings):
            self._ppm_per_unit[LineUnit.PERCENT_LEL] = ppm_per_percent_lel
        # A reading in %LEL alarms the same for every flammable gas. One in ppm holds for the configured gas only.
        names = [gas_name] if self._unit is LineUnit.PPM else [name for name, gas in GASES.items() if gas.lel_ppm]
        self._gas_words = GENERIC_WORDS.union(UNIT_WORDS, *(GAS_WORDS[name].split() for name in names))
        self._lines_since_reading = math.inf
        self._is_first_reading = True
        self._primary: PrimaryReading | None = None
        self._skipped_labels: set[frozenset[str]] = set()  # Since the last primary reading.
        self._secondary_labels: set[frozenset[str]] = set()  # Seen between two primary readings.

    def decode(self, line: str) -> GasSample | None:
        """Returns None for a line without a number, and for another quantity printed between gas readings."""
        parsed = parse_column(line, self._column) if self._column else parse_line(line)
        if parsed is None:
            return None
        label = self._classify_label(parsed.label)
        if label is not Label.GAS:
            return self._skip_line(parsed, label)
        if parsed.ambiguous_label and (fault := self._check_ambiguous_label(parsed)):
            self._lines_since_reading = 0
            return fault
        return self._select_reading(parsed)

    def _skip_line(self, parsed: LabeledNumber, label: Label) -> GasSample | None:
        """Returns None, or a fault after MAX_SKIPPED_LINES lines without a gas reading."""
        self._lines_since_reading += 1
        if self._lines_since_reading <= MAX_SKIPPED_LINES:
            return None
        # An unknown label may be the gas, so its value can still raise an alarm.
        value = self._convert(parsed).value if label is Label.UNKNOWN else None
        return GasSample(Condition.FAULT, value, f"sends '{parsed.label[:16] or 'no label'}', not {self._unit}")

    def _check_ambiguous_label(self, parsed: LabeledNumber) -> GasSample | None:
        """Returns a fault with the higher value if `ambiguous_label` changes the sample, and otherwise None."""
        unlabeled, label = self._convert(parsed), parsed.ambiguous_label
        samples = [unlabeled]
        if self._classify_label(label) is Label.GAS:
            samples.append(self._convert(LabeledNumber(label, parsed.number, "")))
            if samples[1] == unlabeled or not split_words(label) & UNIT_WORDS.keys():
                return None
        value = max((sample.value for sample in samples if sample.value is not None), default=None)
        if unlabeled.condition is Condition.OVER_RANGE:
            return unlabeled
        return GasSample(Condition.FAULT, value, f"'{label[:16]}' is ambiguous")

    def _select_reading(self, parsed: LabeledNumber) -> GasSample | None:
        """Returns the line's sample, or None if lines with a higher priority carry the gas reading."""
        sample, priority, words = self._convert(parsed), self._get_priority(parsed), parsed.words
        is_first_reading, self._is_first_reading = self._is_first_reading, False
        if is_first_reading and priority is Priority.GENERIC_LABEL:  # The next line may have a higher priority.
            return None
        primary = self._primary if self._lines_since_reading < MAX_SKIPPED_LINES else None
        if priority <= Priority.UNSPECIFIED_GAS:
            if words in self._secondary_labels or (primary and priority < primary.priority):
                self._skipped_labels.add(words)
                return self._skip_line(parsed, Label.UNKNOWN)
            if primary and priority is primary.priority and words != primary.words and sample.value is not None:
                self._lines_since_reading += 1
                return GasSample(Condition.FAULT, sample.value, "sends two generic labels")
        elif primary and priority < primary.priority:
            # A repeated label means that the instrument changed range. A higher value means that the primary saturated.
            is_duplicate = words not in self._skipped_labels and self._is_within_tolerance(sample, primary.value)
            self._skipped_labels.add(words)
            self._lines_since_reading += 1
            return None if is_duplicate else sample
        if sample.value is not None and sample.condition is not Condition.FAULT:
            if primary and words == primary.words:
                self._secondary_labels |= self._skipped_labels
            self._primary = PrimaryReading(priority, words, sample.value)
        self._skipped_labels.clear()
        self._lines_since_reading = 0
        return sample

    def _is_within_tolerance(self, sample: GasSample, primary_value: float) -> bool:
        tolerance = UNIT_TOLERANCE_PPM / self._ppm_per_unit.get(self._unit, UNIT_TOLERANCE_PPM)
        return sample.value is not None and sample.value <= UNIT_TOLERANCE_RATIO * primary_value + tolerance

    def _get_priority(self, parsed: LabeledNumber) -> Priority:
        words = parsed.words & self._gas_words
        units = {UNIT_WORDS[word] for word in words & UNIT_WORDS.keys()} - {LineUnit.PERCENT}
        if units - {self._unit}:
            return Priority.OTHER_SCALE if LineUnit.PERCENT_LEL in {*units, self._unit} else Priority.CONVERTED_UNIT
        if units or self._column or words - GENERIC_WORDS - UNIT_WORDS.keys():
            return Priority.EXPLICIT
        is_generic = words & GENERIC_WORDS and not words & GENERIC_GAS_WORDS
        return Priority.GENERIC_LABEL if is_generic else Priority.UNSPECIFIED_GAS

    def _classify_label(self, label: str) -> Label:
        words = split_words(label)
        if words & OTHER_QUANTITY_WORDS:
            return Label.OTHER_QUANTITY
        return Label.GAS if self._column or words <= self._gas_words else Label.UNKNOWN

    def _convert(self, parsed: LabeledNumber) -> GasSample:
        suffix_words = split_words(parsed.suffix)
        units = {UNIT_WORDS[word] for word in (split_words(parsed.label) | suffix_words) & UNIT_WORDS.keys()}
        if units & {LineUnit.PERCENT_LEL, LineUnit.PERCENT_VOLUME}:
            units.discard(LineUnit.PERCENT)
        if not suffix_words <= self._gas_words or len(units) > 1:
            stated = f"{parsed.label} {parsed.suffix}".strip()[:16]
            return GasSample(Condition.FAULT, detail=f"sends '{stated}', not {self._unit}")
        stated_unit = units.pop() if units else self._unit
        # Read as %LEL, a bare percentage is the lower of its two meanings.
        unit = LineUnit.PERCENT_LEL if stated_unit is LineUnit.PERCENT else stated_unit
        mismatch = f"sends {stated_unit}, not {self._unit}"
        if unit is self._unit:
            value = parsed.number
        elif {unit, self._unit} <= self._ppm_per_unit.keys():
            value = parsed.number * self._ppm_per_unit[unit] / self._ppm_per_unit[self._unit]
        else:
            return GasSample(Condition.FAULT, detail=mismatch)
        if value * self._ppm_per_unit.get(self._unit, 1.0) > PURE_GAS_PPM:
            return GasSample(Condition.OVER_RANGE)
        if self._unit is LineUnit.PERCENT_LEL and value < UNDER_RANGE_PERCENT_LEL:
            return GasSample(Condition.FAULT, detail=f"it reports {parsed.number:g}")
        if (unit is LineUnit.PERCENT_LEL) == (self._unit is LineUnit.PERCENT_LEL):
            return GasSample(Condition.GOOD, value)
        # Between %LEL and ppm the factor is right only if the instrument's gas and scale are the configured ones.
        return GasSample(Condition.FAULT if stated_unit is LineUnit.PERCENT else Condition.DEGRADED, value, mismatch)


def split_words(text: str) -> set[str]:
    """Returns the lower-case words of a label or unit, so that `CH4_ppm` and `CH4 (ppm)` are the same."""
    return set(WORD.findall(text.lower()))


def parse_line(text: str) -> LabeledNumber | None:
    """Returns the parts of `12.5`, `12.5 ppm` or `CH4: 12.5 ppm`, or None for any other text."""
    match = LABELED_NUMBER.fullmatch(text.strip()) if text.isascii() else None
    if not match or not math.isfinite(number := float(match["number"])):
        return None
    return LabeledNumber((match["label"] or "").strip(), number, match["suffix"] or "")


def parse_column(line: str, column: int) -> LabeledNumber | None:
    """Returns field number `column`, counted from 1, with the label before it and the unit after it."""
    fields = FIELD_SEPARATOR.split(line.strip())
    parsed = parse_line(fields[column - 1]) if column <= len(fields) and line.isascii() else None
    if parsed is None:
        return None
    parsed, after = parsed._replace(label=parsed.label or _find_label(fields, column - 1)), [*fields, ""][column]
    is_unit = split_words(after) & (UNIT_WORDS.keys() | OTHER_QUANTITY_WORDS)  # Status flags such as OK are not.
    if not parsed.suffix and _is_word(after) and is_unit and not _is_label(fields, column):
        is_two_words = after == "%" and [*fields, ""][column + 1].lower() in UNIT_WORDS
        parsed = parsed._replace(suffix=" ".join(fields[column : column + 1 + is_two_words]))
    if parsed.label or column < 3 or not _is_word(fields[column - 2]):
        return parsed
    return _assign_preceding_word(parsed, fields, FIELD_SEPARATOR.findall(line.strip()), column - 1)


def _assign_preceding_word(
    parsed: LabeledNumber, fields: list[str], separators: list[str], index: int
) -> LabeledNumber:
    """Returns `parsed`, the number at `index`, given the word between it and the previous number: `7,LEL,16`."""
    word, words = fields[index - 1], split_words(fields[index - 1])
    joins_previous, joins_next = (not separator.strip(" ") for separator in separators[index - 2 : index])
    if joins_previous and not joins_next:  # `0.8 V, 12.5`
        return parsed
    if (joins_next and not joins_previous) or words & OTHER_QUANTITY_NAMES:  # `7, LEL 16` or `7,ADC,315`
        return parsed._replace(label=word)
    if parsed.suffix == "%" and words & {"lel", "lfl", "vol"}:  # `7,VOL,2.5,%`
        return parsed._replace(ambiguous_label=word)
    # In `0.8 V 12.5 ppm` units follow their numbers. In `7,LEL,16,PPM,8000` the suffix may be the next label.
    is_suffix_a_label = (
        fields[index + 1 : index + 2] == [parsed.suffix]
        and any(map(parse_line, fields[index + 2 : index + 3]))
        and not split_words(fields[-1]) & TRAILING_UNIT_WORDS
    )
    return parsed if parsed.suffix and not is_suffix_a_label else parsed._replace(ambiguous_label=word)


def _find_label(fields: list[str], index: int) -> str:
    """Returns the label that the fields before `index` give to the number there, or an empty string."""
    if not any(map(parse_line, fields[:index])):
        words = [field for field in fields[:index] if _is_word(field)]
    elif fields[index - 1] in (":", "="):
        words = [fields[index - 2]]
    else:
        words = [fields[index - 1]] if _is_word(fields[index - 1]) and _is_label(fields, index - 1) else []
    return " ".join(words).rstrip(":=")


def _is_word(field: str) -> bool:
    return re.fullmatch(r"[A-Za-z%][^:=]*[:=]?", field) is not None


def _is_label(fields: list[str], index: int) -> bool:
    """Whether the word at `index` names the number after it, and is not the unit of the number before it."""
    is_number = [parse_line(field) is not None for field in fields] + [False]
    if fields[index].endswith((":", "=")) or not is_number[index - 1]:
        return True
    if not is_number[index + 1] or fields[index].startswith("%"):
        return False
    # Between two numbers it follows the line's pattern: `T 21 LEL 16`, or `21 C 16 LEL`.
    first_number = is_number.index(True)
    return first_number > 0 and _is_word(fields[first_number - 1]) and not fields[first_number - 1].endswith((":", "="))
