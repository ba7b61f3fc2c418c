"""What a unit assumes where its config is silent."""

from plumefinder.model.config import Config
from plumefinder.model.key_usage import Role, UnusedKey, find_unused_keys
from plumefinder.unit.antenna import with_antenna_defaults
from plumefinder.unit.payload_defaults import with_payload_defaults
from plumefinder.unit.sensor_defaults import with_sensor_defaults


def with_defaults(config: Config) -> Config:
    return with_payload_defaults(with_antenna_defaults(with_sensor_defaults(config)))


def find_unused_unit_keys(config: Config) -> list[UnusedKey]:
    """Returns each key of a unit's config file that has no effect on that unit."""
    return find_unused_keys(config, Role.UNIT, with_defaults(config))
