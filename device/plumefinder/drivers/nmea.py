"""NMEA 0183 sentences out of a stream that may hold binary frames and cut sentences too."""

import math
import re
from collections.abc import Collection
from typing import Any

import pynmea2

MAX_SENTENCE_BYTES = 256
SENTENCE = re.compile(rb"\$[A-OQ-Z][A-Z]([A-Z]{3}),[ -#%-)+-~]{0,240}\*[0-9A-Fa-f]{2}")
MPS_PER_KNOT = 1852 / 3600


class Sentences:
    def __init__(self, types: Collection[str]) -> None:
        self._types = {name.encode() for name in types}
        self.buffer = b""

    def feed(self, data: bytes) -> list[Any]:
        buffer, sentences, used = self.buffer + data, [], 0
        for match in SENTENCE.finditer(buffer):
            used = match.end()
            if match[1] in self._types:
                try:
                    sentences.append(pynmea2.parse(match[0].decode(), check=True))
                except pynmea2.ParseError:
                    continue
        self.buffer = buffer[used:][-MAX_SENTENCE_BYTES:]
        return sentences


def number(field: object, lowest: float, highest: float) -> float | None:
    """None for a field that is empty, garbled or out of range."""
    try:
        value = float(str(field))
    except ValueError:
        return None
    return value if math.isfinite(value) and lowest <= value <= highest else None
