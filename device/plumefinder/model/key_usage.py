"""When each config key has an effect on a live unit and on the station, so that none is silently ignored."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from plumefinder.model.config import Config
from plumefinder.model.gases import GASES
from plumefinder.model.tables import Table

ANTENNA_SENSOR_NAME = "antenna"
ANY_NAME = "*"


class Role(Enum):
    UNIT = auto()
    STATION = auto()


@dataclass(frozen=True, slots=True)
class Requirement:
    """A key has an effect if `is_met(config)`. Otherwise `reason` says why it has none."""

    reason: str
    is_met: Callable[[Config], object]


class Usage(NamedTuple):
    unit: Requirement
    station: Requirement


class UnusedKey(NamedTuple):
    name: str  # Such as "[gnss] port".
    reason: str

    def __str__(self) -> str:
        return f"{self.name} has no effect: {self.reason}"


def _never(reason: str) -> Requirement:
    return Requirement(reason, lambda _: False)


def _is_device(port: str | None) -> bool:
    return port is not None and port.startswith("/")


def _has_gnss_receiver(config: Config) -> bool:
    return not config.autopilot.is_fitted and config.team.position is None


def _has_lel(config: Config) -> bool:
    hardware = config.gas_sensor
    return hardware.is_fitted and (hardware.unit == "percent_lel" or GASES[config.gas].lel_ppm is not None)


def _uses_i2c(config: Config) -> bool:
    kinds = {config.compass.kind, config.battery.kind, config.antenna.kind}
    return kinds != {"none"} or config.gas_sensor.kind == "mps_i2c"


def _uses_autopilot_wind(config: Config) -> bool:
    return config.autopilot.is_fitted and config.autopilot.use_wind and config.anemometer.kind == "none"


def _has_plume_model(config: Config) -> bool:
    """A plug-in estimator is given the whole config, so it counts as using every key that the default one uses."""
    return config.estimator not in ("lagrangian", "anderson", "anderson_live")


ALWAYS = Requirement("", lambda _: True)
UNITS_ONLY = _never("only a unit reads it")
SENT_BY_UNITS = _never("each unit sends the station its own")

GAS_SENSOR = Requirement('kind is "none" in [gas_sensor]', lambda c: c.gas_sensor.is_fitted)
GAS_PORT = Requirement('it needs kind "mps" or "lines"', lambda c: c.gas_sensor.kind in ("mps", "lines"))
GAS_BAUD = Requirement(
    "the gas sensor is not on a serial line",
    lambda c: c.gas_sensor.kind == "mps_i2c" or (c.gas_sensor.is_fitted and _is_device(c.gas_sensor.port)),
)
MPS = Requirement('it needs kind "mps" or "mps_i2c"', lambda c: c.gas_sensor.is_mps)
BRIDGE = Requirement('it needs kind "mps_i2c"', lambda c: c.gas_sensor.kind == "mps_i2c")
LINES = Requirement('it needs kind "lines"', lambda c: c.gas_sensor.kind == "lines")
LEL = Requirement("no flammable gas is measured, so there is no alarm", _has_lel)
FLAMMABLE = Requirement("the gas does not burn", lambda c: GASES[c.gas].lel_ppm)

GNSS = Requirement("the position comes from [autopilot] or [team] position", _has_gnss_receiver)
GNSS_BAUD = Requirement("no receiver is on a serial line", lambda c: _has_gnss_receiver(c) and _is_device(c.gnss.port))
FIXES = Requirement("the position is fixed by [team] position", lambda c: c.team.position is None)
COMPASS = Requirement('kind is "none" in [compass]', lambda c: c.compass.kind != "none")
BATTERY = Requirement('kind is "none" in [battery]', lambda c: c.battery.kind != "none")
ANEMOMETER = Requirement("[anemometer] names no kind", lambda c: c.anemometer.kind != "none")
ANEMOMETER_BAUD = Requirement(
    "no anemometer is on a serial line", lambda c: c.anemometer.kind != "none" and _is_device(c.anemometer.port)
)
WINDSONIC = Requirement('it needs kind "windsonic"', lambda c: c.anemometer.kind == "windsonic")
ANTENNA = Requirement("[antenna] names no kind", lambda c: c.antenna.is_fitted)
I2C = Requirement("no part is on the I2C bus", _uses_i2c)

AUTOPILOT = Requirement("[autopilot] has no port", lambda c: c.autopilot.is_fitted)
NO_AUTOPILOT = Requirement("the position comes from [autopilot]", lambda c: not c.autopilot.is_fitted)
AUTOPILOT_BAUD = Requirement("no autopilot is on a serial line", lambda c: _is_device(c.autopilot.port))
AUTOPILOT_WIND = Requirement("no autopilot's wind is used", _uses_autopilot_wind)
WIND_CHOICE = Requirement(
    "it needs an autopilot and no anemometer",
    lambda c: c.autopilot.is_fitted and (c.anemometer.kind == "none" or not c.autopilot.use_wind),
)
# An explicit `steer = false` switches steering off, and its limits may stay in the file.
STEERING = Requirement(
    "it needs port and steer in [autopilot]",
    lambda c: c.autopilot.is_fitted and "steer" in c.autopilot.model_fields_set,
)
WIND_ORIGIN = Requirement(
    "no anemometer is fitted, and an autopilot's wind is always an estimate",
    lambda c: c.anemometer.kind != "none" or (_uses_autopilot_wind(c) and c.carrier.wind_is_estimated),
)

PPM_ESTIMATOR = Requirement('estimator "lagrangian" does not use it', lambda c: c.estimator != "lagrangian")
WIND_DIRECTION = Requirement(  # An escape from gas uses it with any estimator.
    'estimator "lagrangian" uses only measured wind', lambda c: c.estimator != "lagrangian" or c.gas_sensor.is_fitted
)
MIXING = Requirement("this estimator does not use it", lambda c: _has_plume_model(c) or c.team.broker)
NAMED_SENSOR = _never("a unit's gas sensor is described by [sensor]")
NAMED_CARRIER = _never("a unit is described by [carrier]")
HITS_ONLY = _never("of a sensor's keys, only delay_s applies to hits")

BROKER = Requirement("[team] has no broker", lambda c: c.team.broker)
BROKER_OR_TAK = Requirement("it needs [team] broker or [tak] url", lambda c: c.team.broker or c.tak.url)
STATION_LOGIN = _never('the station\'s name is always "station"')
TAK = Requirement("[tak] has no url", lambda c: c.tak.url)
TAK_TLS = Requirement("url in [tak] is not tls://", lambda c: (c.tak.url or "").startswith("tls:"))

SENSOR_KEYS = "rise_s recovery_s noise_ppm floor_ppm delay_s"
CARRIER_KEYS = "height_m speed_mps position_error_m height_band_m mixing_m wind_is_estimated"
# Table, keys, the requirement on a unit, the requirement on the station. Every key is named, so a new one has no row.
USAGE_ROWS = (
    ("", "gas estimator keep_out", ALWAYS, ALWAYS),
    ("area", "east_m north_m", ALWAYS, ALWAYS),
    ("source", "height_m", ALWAYS, ALWAYS),
    ("source", "rate_g_per_s", PPM_ESTIMATOR, PPM_ESTIMATOR),
    ("wind", "from_deg from_within_deg", WIND_DIRECTION, ALWAYS),
    ("wind", "speed_mps", PPM_ESTIMATOR, ALWAYS),
    ("sensor", SENSOR_KEYS, GAS_SENSOR, SENT_BY_UNITS),
    (f"sensors.{ANY_NAME}", SENSOR_KEYS, NAMED_SENSOR, SENT_BY_UNITS),
    (f"sensors.{ANTENNA_SENSOR_NAME}", "delay_s", ANTENNA, SENT_BY_UNITS),
    (f"sensors.{ANTENNA_SENSOR_NAME}", "rise_s recovery_s noise_ppm floor_ppm", HITS_ONLY, SENT_BY_UNITS),
    ("carrier", "height_m speed_mps position_error_m", ALWAYS, SENT_BY_UNITS),
    ("carrier", "height_band_m", AUTOPILOT, SENT_BY_UNITS),
    ("carrier", "mixing_m", MIXING, SENT_BY_UNITS),
    ("carrier", "wind_is_estimated", WIND_ORIGIN, SENT_BY_UNITS),
    (f"carriers.{ANY_NAME}", CARRIER_KEYS, NAMED_CARRIER, SENT_BY_UNITS),
    ("search", "located_within_m", ALWAYS, ALWAYS),
    ("site", "latitude longitude pressure_kpa temperature_c", ALWAYS, ALWAYS),
    ("alarms", "low_percent_lel high_percent_lel", LEL, FLAMMABLE),
    ("gas_sensor", "kind", ALWAYS, UNITS_ONLY),
    ("gas_sensor", "port", GAS_PORT, UNITS_ONLY),
    ("gas_sensor", "baud", GAS_BAUD, UNITS_ONLY),
    ("gas_sensor", "address crystal_hz", BRIDGE, UNITS_ONLY),
    ("gas_sensor", "unit period_s", GAS_SENSOR, UNITS_ONLY),
    ("gas_sensor", "lel_scale", LEL, UNITS_ONLY),
    ("gas_sensor", "pressure_unit", MPS, UNITS_ONLY),
    ("gas_sensor", "column", LINES, UNITS_ONLY),
    ("gnss", "port", GNSS, UNITS_ONLY),
    ("gnss", "baud", GNSS_BAUD, UNITS_ONLY),
    ("gnss", "latency_s", FIXES, UNITS_ONLY),
    ("compass", "kind", ALWAYS, UNITS_ONLY),
    ("compass", "axes declination_deg", COMPASS, UNITS_ONLY),
    ("battery", "kind", ALWAYS, UNITS_ONLY),
    ("battery", "address empty_v full_v", BATTERY, UNITS_ONLY),
    ("anemometer", "kind", ALWAYS, UNITS_ONLY),
    ("anemometer", "port mount_deg", ANEMOMETER, UNITS_ONLY),
    ("anemometer", "baud", ANEMOMETER_BAUD, UNITS_ONLY),
    ("anemometer", "v_toward", WINDSONIC, UNITS_ONLY),
    ("antenna", "kind", ALWAYS, UNITS_ONLY),
    ("antenna", "address channels range_v false_alarms_per_min training", ANTENNA, UNITS_ONLY),
    ("pins", "factory left_button middle_button right_button buzzer led motor", ALWAYS, UNITS_ONLY),
    ("board", "framebuffer storage", ALWAYS, UNITS_ONLY),
    ("board", "i2c_bus", I2C, UNITS_ONLY),
    ("autopilot", "port", ALWAYS, UNITS_ONLY),
    ("autopilot", "system_id steer switch_channel", AUTOPILOT, UNITS_ONLY),
    ("autopilot", "baud", AUTOPILOT_BAUD, UNITS_ONLY),
    ("autopilot", "use_wind", WIND_CHOICE, UNITS_ONLY),
    ("autopilot", "wind_lag_s", AUTOPILOT_WIND, UNITS_ONLY),
    ("autopilot", "fence margin_m speed_limit_mps braking_mps2 min_height_m", STEERING, UNITS_ONLY),
    ("team", "broker", ALWAYS, ALWAYS),
    ("team", "name", ALWAYS, STATION_LOGIN),  # A lone unit's reports carry it too.
    ("team", "password_file ca_file", BROKER, BROKER),
    ("team", "kind", BROKER_OR_TAK, UNITS_ONLY),
    ("team", "position", NO_AUTOPILOT, UNITS_ONLY),
    ("tak", "url", ALWAYS, ALWAYS),
    ("tak", "callsign period_s", TAK, TAK),
    ("tak", "ca_file certificate_file key_file server_name", TAK_TLS, TAK_TLS),
)
KEY_USAGE = {(table, key): Usage(unit, station) for table, keys, unit, station in USAGE_ROWS for key in keys.split()}


def find_unused_keys(config: Config, role: Role, resolved: Config | None = None) -> list[UnusedKey]:
    """Returns each key that `config` sets and `role` would ignore. `resolved` is `config` with the role's defaults."""
    unused = []
    for table, key in _list_set_keys(config):
        usage = KEY_USAGE.get((table, key)) or KEY_USAGE[f"{table.partition('.')[0]}.{ANY_NAME}", key]
        requirement = usage.unit if role is Role.UNIT else usage.station
        if not requirement.is_met(resolved or config):
            unused.append(UnusedKey(f"[{table}] {key}" if table else key, requirement.reason))
    return unused


def _list_set_keys(table: Table, table_name: str = "") -> Iterator[tuple[str, str]]:
    for key, value in table:
        if key not in table.model_fields_set or value is None:
            continue
        if isinstance(value, Table):
            yield from _list_set_keys(value, key)
        elif isinstance(value, dict):
            for name, named_table in value.items():
                yield from _list_set_keys(named_table, f"{key}.{name}")
        else:
            yield table_name, key
