"""Everything other than a reading that changes the answer. Checked as strictly as the config."""

from typing import Annotated

from pydantic import Field

from plumefinder.model.config import Area, Bearing, Carrier, Coordinate, GasName, KeepOut, Sensor, Wind
from plumefinder.model.tables import Number, Table


class SetWind(Wind):
    """Replaces the told wind, for all readings that came without a measured one."""


class SetArea(Area):
    """Replaces the search area. Readings so far still count."""


class SetGas(Table):
    """Names the gas that the readings, past ones too, are of."""

    gas: GasName


class SetKeepOut(Table):
    """Replaces the zones that no unit is led into."""

    zones: tuple[KeepOut, ...]


class Blocked(Table):
    """The unit cannot go this way from where it stands. Without a heading: the way it was last told."""

    unit: str | None = None
    heading_deg: Bearing | None = None


class Zero(Table):
    """The sensor stands in fresh air: its last seconds of readings become the gas's ambient level."""

    unit: str | None = None
    sensor: str | None = None


class Joined(Table):
    """Describes a teammate, before its first reading. It has a Finder of its own, so this one gives it no advice."""

    unit: str
    sensor: Sensor = Sensor()
    carrier: Carrier = Carrier()


class GasExcluded(Table):
    """Gas was sensed that gives no Reading: the sensor was over range or unreliable, or there was no fix."""

    ppm: Annotated[Number, Field(ge=0.0)] | None = None  # None if the sensor only suspects gas.
    compensated_ppm: Annotated[Number, Field(ge=0.0)] = 0.0  # Counts toward the alarm if it is higher.
    position_m: tuple[Coordinate, Coordinate] | None = None  # Where it was drawn in.
    warning: str | None = None  # Shown in every later state, and nothing is then ruled out.


Event = SetWind | SetArea | SetGas | SetKeepOut | Blocked | Zero | Joined | GasExcluded
