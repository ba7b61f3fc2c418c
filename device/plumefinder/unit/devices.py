"""The devices that both the running unit and the doctor read, and the MPS's state on disk."""

from collections.abc import Callable
from pathlib import Path

from pydantic import ValidationError

from plumefinder.drivers.fitted import Device, OpenPort, fitted_devices
from plumefinder.drivers.mps import MpsDriver, MpsState
from plumefinder.drivers.wires import Bus
from plumefinder.model.config import Config
from plumefinder.model.hardware import get_ppm_per_percent_lel
from plumefinder.unit.team_post import with_fixed_position

MPS_STATE_FILE = "mps.json"


def create_mps_driver(config: Config, storage_directory: Path, write_file: Callable[[str, bytes], None]) -> MpsDriver:
    """Returns a driver that continues from the state on disk. `write_file` takes a file's name and its content."""
    try:
        state = MpsState.model_validate_json((storage_directory / MPS_STATE_FILE).read_bytes())
    except ValidationError:
        state = MpsState(was_restarted_in_gas=True)  # The damaged file may have said so.
    except OSError:
        state = MpsState()
    return MpsDriver(
        config.gas_sensor,
        get_ppm_per_percent_lel(config.gas, config.gas_sensor),
        state,
        lambda changed: write_file(MPS_STATE_FILE, changed.model_dump_json().encode()),
    )


def create_devices(
    config: Config, open_port: OpenPort, bus: Bus, mps_driver: MpsDriver, get_utc_s: Callable[[], float]
) -> list[Device]:
    """Returns every device of the config but the autopilot."""
    return with_fixed_position(fitted_devices(config, open_port, bus, mps_driver), config.team, get_utc_s)
