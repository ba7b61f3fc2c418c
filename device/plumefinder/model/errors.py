"""The one error that users are meant to read."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the place, the cause and the remedy."""


@contextmanager
def naming(file: object) -> Iterator[None]:
    """Put the file's name before an error from code that does not know it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{file}: {error}") from error


def suggest(unknown: str, known: Iterable[str]) -> str:
    """The remedy for a name that is not among the known ones."""
    choices = sorted(known)
    nearest = get_close_matches(unknown.lower(), choices, n=1, cutoff=0.5)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Use one of: {', '.join(choices)}."
