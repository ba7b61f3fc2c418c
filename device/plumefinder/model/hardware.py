"""The config tables that say how a unit is wired. The defaults are the parts list in docs/building.md."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from plumefinder.model.addresses import Endpoint
from plumefinder.model.gases import GASES
from plumefinder.model.tables import Number, Table, Whole, within

RESERVED_PINS = {
    **dict.fromkeys((0, 1), "the HAT's EEPROM"),
    **dict.fromkeys((2, 3), "I2C"),
    **dict.fromkeys((7, 8, 9, 10, 11, 18, 24, 25), "the LCD"),
    **dict.fromkeys((14, 15), "the gas sensor's UART"),
}
HEADER_UART = "/dev/ttyAMA0"  # GPIO14 and GPIO15 on every board, given the installer's boot settings.
ADC_RANGES_V = (6.144, 4.096, 2.048, 1.024, 0.512, 0.256)  # In the order of the ADS1115's range bits.


def _an_axis_map(axes: tuple[str, str, str]) -> tuple[str, str, str]:
    if sorted(axis.removeprefix("-") for axis in axes) != ["x", "y", "z"]:
        raise ValueError('name each chip axis once, as forward, left and up, such as ["y", "x", "z"].')
    return axes


def _a_port(port: str) -> str:
    endpoint = Endpoint.of(port)
    if not port.startswith("/") and not (endpoint and endpoint.scheme == "tcp"):
        raise ValueError(f"'{port}' is not a port. Give a device such as {HEADER_UART}, or tcp://HOST:PORT.")
    return port


def _an_adc_range(range_v: float) -> float:
    if range_v not in ADC_RANGES_V:
        raise ValueError(f"the ADS1115 has no {range_v:g} V range. Use one of: {', '.join(map(str, ADC_RANGES_V))}.")
    return range_v


Port = Annotated[str, AfterValidator(_a_port)]
Baud = Annotated[Whole, within(300, 1_000_000)]
Address = Annotated[Whole, within(0x08, 0x77)]
Pin = Annotated[Whole, within(0, 27)]
AxisMap = Annotated[tuple[str, str, str], AfterValidator(_an_axis_map)]


class GasSensor(Table):
    kind: Literal["mps", "mps_i2c", "lines", "none"] = "mps"
    port: Port = HEADER_UART
    baud: Baud = 38400
    address: Address = 0x4D
    crystal_hz: Annotated[Whole, within(1_000_000, 80_000_000)] = 14_745_600
    unit: Literal["percent_lel", "ppm"] = "percent_lel"  # A unit's default for kind "lines" is ppm.
    lel_scale: Literal["iso", "iec"] = "iso"
    pressure_unit: Literal["kpa", "hpa", "pa"] = "kpa"
    period_s: Annotated[Number, within(0.01, 30.0)] = 2.0
    column: Annotated[Whole, within(0, 100)] = 0

    @property
    def is_fitted(self) -> bool:
        return self.kind != "none"

    @property
    def is_mps(self) -> bool:
        return self.kind in ("mps", "mps_i2c")

    @property
    def stale_after_s(self) -> float:
        """Shorter than two missed samples, longer than one late one."""
        return max(1.75 * self.period_s, 2.0)


def get_ppm_per_percent_lel(name: str, hardware: GasSensor) -> float:
    """Returns the ppm in 1 %LEL of the gas `name` on the sensor's scale, or 0 if the gas does not burn."""
    gas = GASES[name]
    return ((gas.iec_lel_ppm if hardware.lel_scale == "iec" else gas.lel_ppm) or 0.0) / 100


class Gnss(Table):
    port: Port = "/dev/plumefinder-gnss"
    baud: Baud = 38400
    latency_s: Annotated[Number, within(0.0, 2.0)] = 0.1


class Compass(Table):
    kind: Literal["lsm303agr", "none"] = "lsm303agr"
    axes: AxisMap = ("x", "-y", "z")  # The chip's are left-handed: with x forward and z up, y points right.
    declination_deg: Annotated[Number, within(-180.0, 180.0)] | None = None


class Battery(Table):
    kind: Literal["ina219", "none"] = "ina219"
    address: Address = 0x40
    empty_v: Annotated[Number, within(0.0, 32.0)] = 6.4
    full_v: Annotated[Number, within(0.0, 32.0)] = 8.4

    @model_validator(mode="after")
    def _full_is_higher(self) -> Self:
        if self.full_v <= self.empty_v:
            raise ValueError("full_v is not above empty_v. Swap or correct them.")
        return self


class Anemometer(Table):
    kind: Literal["none", "windsonic", "trisonica", "nmea"] = "none"
    port: Port = "/dev/plumefinder-wind"
    baud: Baud | None = None  # The instrument's own default.
    mount_deg: Annotated[Number, within(-360.0, 360.0)] = 0.0
    v_toward: Literal["west", "east"] = "west"


class Antenna(Table):
    kind: Literal["none", "ads1115"] = "none"
    address: Address = 0x48
    channels: Annotated[Whole, within(1, 4)] = 4
    range_v: Annotated[Number, AfterValidator(_an_adc_range)] = 2.048
    false_alarms_per_min: Annotated[Number, within(0.01, 10.0)] = 0.2
    training: Path | None = None

    @property
    def is_fitted(self) -> bool:
        return self.kind != "none"


class Pins(Table):
    factory: Literal["lgpio", "mock"] = "lgpio"
    left_button: Pin = 17
    middle_button: Pin = 22
    right_button: Pin = 23
    buzzer: Pin = 13
    led: Pin = 16
    motor: Pin = 26

    @model_validator(mode="after")
    def _no_conflicts(self) -> Self:
        users = dict(RESERVED_PINS)
        for name, pin in self.model_dump(exclude={"factory"}).items():
            if pin in users:
                raise ValueError(f"{name} is on GPIO{pin}, which {users[pin]} also uses. Move it to a free pin.")
            users[pin] = name
        return self


class Board(Table):
    i2c_bus: Annotated[Whole, within(0, 99)] = 1
    framebuffer: Path | None = None  # The one of the LCD's size.
    storage: Path = Path("/var/lib/plumefinder")


class Alarms(Table):
    low_percent_lel: Annotated[Number, within(1.0, 10.0)] = 10.0  # 29 CFR 1910.146(b) allows no more.
    high_percent_lel: Annotated[Number, Field(le=50.0)] = 20.0

    @model_validator(mode="after")
    def _high_is_higher(self) -> Self:
        if self.high_percent_lel <= self.low_percent_lel:
            raise ValueError("high_percent_lel is not above low_percent_lel. Raise it.")
        return self
