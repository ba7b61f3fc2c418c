"""Fits any text into STATUSTEXT's 50-byte field without losing part of a sentence."""

import re
import textwrap

TEXT_BYTES = 50
MAX_TEXT_CHARS = 300  # A longer burst could overflow the autopilot's buffer for a slow telemetry radio.
TOO_LONG = "Gas unit: a long message is only in the log"
ASCII_SPELLINGS = str.maketrans({"±": "+-", "°": " deg", "×": "x", "–": "-", "µ": "u"})


def split_status_text(text: str) -> list[list[bytes]]:
    """Return messages of whole sentences, each as the chunks of one STATUSTEXT sequence.

    Only a sentence over TEXT_BYTES has more than one chunk. Sentences past MAX_TEXT_CHARS are omitted whole.
    """
    ascii_text = re.sub(r"[^ -~]", "?", " ".join(text.translate(ASCII_SPELLINGS).split()))
    messages: list[str] = []
    char_count = 0
    for sentence in re.split(r"(?<=[.!?]) (?=[A-Z])", ascii_text):
        char_count += len(sentence)
        if char_count > MAX_TEXT_CHARS:
            break
        if messages and len(joined := f"{messages[-1]} {sentence}") <= TEXT_BYTES:
            messages[-1] = joined
        else:
            messages.append(sentence)
    return [_split_chunks(message) for message in messages or [TOO_LONG]]


def _split_chunks(message: str) -> list[bytes]:
    """Chunks break between words, for displays that do not join them. Only the last may be short: it ends the text."""
    if len(message) <= TEXT_BYTES:
        return [message.encode()]
    *lines, last = textwrap.wrap(message, TEXT_BYTES, drop_whitespace=False, break_on_hyphens=False)
    chunks = [line.ljust(TEXT_BYTES).encode() for line in lines] + [last.encode()]
    return [*chunks, b""] if len(last) == TEXT_BYTES else chunks
