"""The doctor's checks of an antenna."""

from pathlib import Path

import numpy as np

from plumefinder.drivers.ads1115 import RATE_HZ, centred_volts
from plumefinder.drivers.fitted import Part
from plumefinder.drivers.samples import AntennaBlock
from plumefinder.model.config import Config
from plumefinder.model.errors import InputError
from plumefinder.model.hardware import Antenna
from plumefinder.signals.antenna_health import Health, faults, has_hum
from plumefinder.signals.training import Recording
from plumefinder.unit.checks import Check
from plumefinder.unit.stored_training import read_fitting_training, training_path

LEAST_RATE_HZ = 0.95 * RATE_HZ
TOO_SLOW = "Set dtparam=i2c_arm_baudrate=400000 in config.txt, stop other programs, or lower channels in [antenna]."
REMEDIES = {
    Health.FLAT: "Flat: check the antenna's gel, its ground electrode and the preamplifier's power.",
    Health.CLIPPED: "Clipped: lower the gain, and bias the preamplifier to half of range_v in [antenna].",
    Health.HUM: "Hum: shield the leads, and move away from mains wiring.",
}


def signal_checks(blocks: list[AntennaBlock], settings: Antenna) -> list[Check]:
    times_s, counts = np.concatenate([one.times_s for one in blocks]), np.vstack([one.counts for one in blocks])
    recording, missed = Recording(times_s, centred_volts(counts, settings.range_v)), sum(one.missed for one in blocks)
    rate_hz = RATE_HZ * len(times_s) / (len(times_s) + missed)
    found = zip(faults(recording.volts, settings.range_v / 2), has_hum(recording), strict=True)
    health = [fault or (Health.HUM if hums else Health.GOOD) for fault, hums in found]
    return [
        Check(Part.ANTENNA.value, rate_hz >= LEAST_RATE_HZ, f"{rate_hz:.0f} Sa/s, {missed} missed", TOO_SLOW),
        Check(
            "Antenna channels",
            all(state.is_usable for state in health),
            ", ".join(f"{number} {state}" for number, state in enumerate(health, start=1)),
            " ".join(remedy for state, remedy in REMEDIES.items() if state in health),
        ),
    ]


def setting_checks(config: Config, storage: Path) -> list[Check]:
    has_wind, path = config.anemometer.kind != "none", training_path(config.antenna, storage)
    try:
        training = read_fitting_training(path, config.antenna)
        finding = f"{training.whiffs} whiffs, in {path}" if training else "none"
    except InputError as error:
        training, finding = None, str(error)
    return [
        Check(
            "Wind for hits",
            has_wind,
            "an anemometer is fitted" if has_wind else "no anemometer",
            "Hits need the wind of each second. Fit one, and set kind in [anemometer].",
        ),
        Check(
            "Antenna training",
            training is not None,
            finding,
            "Choose Train antenna in the unit's menu, or set training in [antenna].",
        ),
    ]
