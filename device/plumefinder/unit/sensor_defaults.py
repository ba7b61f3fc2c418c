"""Defaults of the [sensor] table for each kind of gas sensor."""

from plumefinder.model.config import Config, Sensor
from plumefinder.model.hardware import GasSensor

CATALOGUE_LAG_S = 8.0
HIGHEST_FLOOR_PERCENT_LEL = 5.0


def with_sensor_defaults(config: Config) -> Config:
    """An MPS is the catalogue part, and an instrument that prints lines prints ppm, unless told otherwise."""
    hardware = config.gas_sensor
    if not hardware.is_fitted:
        return config
    if hardware.kind == "lines":
        return config.model_copy(update={"gas_sensor": GasSensor(unit="ppm").overridden_by(hardware)})
    return config.model_copy(update={"sensor": Sensor(rise_s=CATALOGUE_LAG_S).overridden_by(config.sensor)})


def assumed_floor_ppm(config: Config) -> float | None:
    """An MPS, like any %LEL instrument, prints 0 below a floor that is not stated, so ruling out takes the worst."""
    hardware = with_sensor_defaults(config).gas_sensor
    has_floor = hardware.is_mps or (hardware.is_fitted and hardware.unit == "percent_lel")
    if not has_floor or "floor_ppm" in config.sensor.model_fields_set:
        return None
    return HIGHEST_FLOOR_PERCENT_LEL * config.ppm_per_percent_lel


def with_assumed_floor(config: Config) -> Config:
    """For one search only, as the floor in ppm changes with the gas."""
    if (floor_ppm := assumed_floor_ppm(config)) is None:
        return config
    return config.model_copy(update={"sensor": config.sensor.overridden_by(Sensor(floor_ppm=floor_ppm))})
