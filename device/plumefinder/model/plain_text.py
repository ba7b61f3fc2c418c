"""Users' text, made safe to put in other people's files."""

import re

# Controls, what XML 1.0 forbids, and the marks that turn the direction of the text after them.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """One line that XML and UTF-8 can hold. Escaping markup is the writer's job."""
    return _UNPRINTABLE.sub("\ufffd", text)
