"""The notes in which a station's log holds its record of a mission. docs/log.md describes them."""

from enum import StrEnum
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from plumefinder.model.errors import InputError
from plumefinder.model.tables import Corner, Table


class Contact(StrEnum):
    CONNECTED = "connected"
    SILENT = "silent"
    SWITCHED_OFF = "switched_off"
    DISMISSED = "dismissed"  # The commander has accounted for a unit that is not heard.


class MissionNote(Table):
    name: str
    timezone: str | None = None  # The IANA name of the zone in which the page showed its times.
    headline: str | None = None  # Of the stored estimate, as the page shows it.
    keep_out: tuple[tuple[Corner, ...], ...] = ()  # The zones in force at the end.
    pending_reading_count: int = 0  # Stored readings that the estimator had not processed yet.


class UnitNote(Table):
    unit: str
    contact: Contact
    received_s: float  # The log time of its last status.
    position: Corner | None = None


class OmissionNote(Table):
    """A unit's stored readings that are in neither the estimate nor the log."""

    unit: str
    reading_count: int
    cause: str | None = None  # As the page shows it. None if the unit's last reading was usable.


def load_timezone(name: str) -> ZoneInfo:
    """Return the time zone with the IANA `name`. Raise InputError if there is none."""
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        message = f"The time zone '{name}' is not known. Give --timezone an IANA name, such as America/Denver or UTC."
        raise InputError(message) from error
