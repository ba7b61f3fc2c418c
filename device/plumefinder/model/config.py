"""What the responder knows beforehand. Every key has a default; none tunes the estimator."""

import math
from typing import Annotated, Self

from pydantic import AfterValidator, Field, Strict, model_validator

from plumefinder.model.autopilot import Autopilot
from plumefinder.model.errors import suggest
from plumefinder.model.gases import GASES, PURE_GAS_PPM
from plumefinder.model.hardware import (
    Alarms,
    Anemometer,
    Antenna,
    Battery,
    Board,
    Compass,
    GasSensor,
    Gnss,
    Pins,
    get_ppm_per_percent_lel,
)
from plumefinder.model.reading import LIMITS
from plumefinder.model.tables import Latitude, Longitude, Number, Table, within
from plumefinder.model.tak import Tak
from plumefinder.model.team import Team

MAX_AREA_SIDE_M = 20_000.0
GPS_ERROR_M = 1.5
CLIMB_MPS = 1.0  # Heights are planned for this rate, and steered to at no more.


def usual_gps_error_m(hdop: float | None) -> float:
    return GPS_ERROR_M * max(hdop or 1.0, 1.0)


def _in_order(ends: tuple[float, float]) -> tuple[float, float]:
    low, high = ends
    if low > high:
        raise ValueError(f"the range is reversed. Put the smaller end first: [{high:g}, {low:g}].")
    return ends


def _a_side(ends: tuple[float, float]) -> tuple[float, float]:
    if not 0.01 <= ends[1] - ends[0] <= MAX_AREA_SIDE_M:
        raise ValueError(f"the area is {ends[1] - ends[0]:g} m wide. Give ends 0.01 to {MAX_AREA_SIDE_M:g} m apart.")
    return ends


def _a_gas(name: str) -> str:
    if name not in GASES:
        raise ValueError(f"'{name}' is not a known gas. {suggest(name, GASES)}")
    return name


type Range[End] = Annotated[tuple[End, End], AfterValidator(_in_order)]
Coordinate = Annotated[Number, within(*LIMITS["east_m"])]
Side = Annotated[Range[Coordinate], AfterValidator(_a_side)]
Height = Annotated[Number, within(0.0, LIMITS["height_m"][1])]
Bearing = Annotated[Number, within(*LIMITS["wind_from_deg"])]
Seconds = Annotated[Number, within(0.0, 600.0)]
Ppm = Annotated[Number, within(0.0, PURE_GAS_PPM)]
GasName = Annotated[str, AfterValidator(_a_gas)]


class Area(Table):
    east_m: Side
    north_m: Side

    @property
    def centre_m(self) -> tuple[float, float]:
        return sum(self.east_m) / 2, sum(self.north_m) / 2

    @property
    def diagonal_m(self) -> float:
        return math.hypot(self.east_m[1] - self.east_m[0], self.north_m[1] - self.north_m[0])


class SourceRanges(Table):
    height_m: Range[Height] = (0.0, 2.0)
    rate_g_per_s: Range[Annotated[Number, within(1e-9, 1e6)]] = (0.001, 1000.0)


class Wind(Table):
    from_deg: Bearing | None = None
    from_within_deg: Annotated[Number, within(0.0, 180.0)] = 30.0
    speed_mps: Range[Annotated[Number, within(*LIMITS["wind_speed_mps"])]] = (1.0, 6.0)

    @property
    def from_range_deg(self) -> tuple[float, float]:
        if self.from_deg is None:
            return 0.0, 360.0
        return self.from_deg - self.from_within_deg, self.from_deg + self.from_within_deg


class Sensor(Table):
    rise_s: Seconds = 0.0
    recovery_s: Seconds | None = None  # The same as rise_s if not given.
    noise_ppm: Ppm | None = None  # Taken from the readings if not given.
    floor_ppm: Ppm = 0.0
    delay_s: Seconds = 0.0


class Carrier(Table):
    height_m: Height = 1.2
    speed_mps: Annotated[Number, within(0.001, 100.0)] = 1.2
    position_error_m: Annotated[Number, within(*LIMITS["position_error_m"])] | None = None
    height_band_m: Range[Height] | None = None  # Within it, a height is advised too.
    mixing_m: Annotated[Number, within(0.0, 20.0)] = 0.0  # Rotors mix the air over this distance.
    wind_is_estimated: Annotated[bool, Strict()] = False  # By an autopilot, and not measured.


class Search(Table):
    located_within_m: Annotated[Number, Field(gt=0.0)] = 5.0


class Site(Table):
    latitude: Latitude | None = None
    longitude: Longitude | None = None
    pressure_kpa: Annotated[Number, within(*LIMITS["pressure_kpa"])] = 101.325
    temperature_c: Annotated[Number, within(*LIMITS["temperature_c"])] = 20.0

    @model_validator(mode="after")
    def _whole_origin(self) -> Self:
        if (self.latitude is None) != (self.longitude is None):
            raise ValueError("half an origin is given. Give both latitude and longitude, or neither.")
        return self


class KeepOut(Table):
    corners_m: Annotated[tuple[tuple[Coordinate, Coordinate], ...], Field(min_length=3, max_length=1000)]


class Config(Table):
    gas: GasName = "methane"
    estimator: str = "plume"
    area: Area | None = None
    source: SourceRanges = SourceRanges()
    wind: Wind = Wind()
    sensor: Sensor = Sensor()
    sensors: dict[str, Sensor] = Field(default_factory=dict)
    carrier: Carrier = Carrier()
    carriers: dict[str, Carrier] = Field(default_factory=dict)
    search: Search = Search()
    site: Site = Site()
    keep_out: tuple[KeepOut, ...] = ()
    alarms: Alarms = Alarms()
    gas_sensor: GasSensor = GasSensor()
    gnss: Gnss = Gnss()
    compass: Compass = Compass()
    battery: Battery = Battery()
    anemometer: Anemometer = Anemometer()
    antenna: Antenna = Antenna()
    pins: Pins = Pins()
    autopilot: Autopilot = Autopilot()
    team: Team = Team()
    tak: Tak = Tak()
    board: Board = Board()

    @model_validator(mode="after")
    def _parts_go_together(self) -> Self:
        if not self.gas_sensor.is_fitted and not self.antenna.is_fitted:
            raise ValueError('kind is "none" in [gas_sensor], so nothing is sensed. Name a sensor, or add [antenna].')
        neighbours = {"gas_sensor": self.gas_sensor.kind == "mps_i2c", "battery": self.battery.kind != "none"}
        for name, is_on_bus in neighbours.items():
            if is_on_bus and self.antenna.is_fitted and getattr(self, name).address == self.antenna.address:
                raise ValueError(f"[antenna] and [{name}] have the same I2C address. Strap one to another, and set it.")
        band_m, autopilot = self.carrier.height_band_m, self.autopilot
        if autopilot.steer and band_m and band_m[1] < autopilot.min_height_m:
            raise ValueError("height_band_m in [carrier] lies below min_height_m in [autopilot]. Correct one of them.")
        if autopilot.steer and self.team.name and not self.team.broker:
            raise ValueError("[team] has no broker, so the [autopilot] could be steered at walkers. Give its address.")
        return self

    @property
    def ppm_per_percent_lel(self) -> float:
        """On the scale that `lel_scale` names; 0 for a gas that does not burn."""
        return get_ppm_per_percent_lel(self.gas, self.gas_sensor)

    def to_percent_lel(self, ppm: float) -> float:
        """Return `ppm` in the %LEL that the alarms act on; 0 for a gas that does not burn."""
        scale = self.ppm_per_percent_lel
        return ppm / scale if scale else 0.0

    def for_hits(self) -> "Config":
        """For a detector that gives no ppm: unless an estimator is named, the one that can do without."""
        return self if "estimator" in self.model_fields_set else self.model_copy(update={"estimator": "lagrangian"})

    def sensor_named(self, name: str | None) -> Sensor:
        return self.sensor.overridden_by(self.sensors.get(name or ""))

    def carrier_named(self, name: str | None) -> Carrier:
        carrier = self.carrier.overridden_by(self.carriers.get(name or ""))
        takes_autopilots = self.autopilot.is_fitted and self.anemometer.kind == "none" and name not in self.carriers
        return carrier.model_copy(update={"wind_is_estimated": True}) if takes_autopilots else carrier
