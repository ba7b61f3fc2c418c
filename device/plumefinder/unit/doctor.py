"""Checks a unit's wiring, settings and sensors, and names a remedy for each failure."""

import asyncio
import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import dropwhile

from plumefinder.drivers.fitted import Device, Part, keep_running
from plumefinder.drivers.panel import Panel
from plumefinder.drivers.samples import AntennaBlock, Condition, Field, Fix, GasSample, Sample, Voltage, WindSample
from plumefinder.model.atomic_file import write_atomic
from plumefinder.model.config import Config
from plumefinder.model.key_usage import UnusedKey
from plumefinder.screen.view import Page, View
from plumefinder.unit.antenna_checks import setting_checks, signal_checks
from plumefinder.unit.checks import Check
from plumefinder.unit.defaults import with_defaults
from plumefinder.unit.devices import create_devices, create_mps_driver
from plumefinder.unit.loop import UNUSED_KEY_FAULT, Wiring
from plumefinder.unit.payload_defaults import has_panel
from plumefinder.unit.sensor_defaults import HIGHEST_FLOOR_PERCENT_LEL, assumed_floor_ppm
from plumefinder.unit.storage import read_memory
from plumefinder.unit.team_health import team_checks

LISTEN_S = 4.0
LEAST_FREE_BYTES = 200_000_000


async def examine(
    config: Config, config_problem: str | None, wiring: Wiring, unused_keys: Sequence[UnusedKey] = ()
) -> list[Check]:
    def write_file(name: str, data: bytes) -> None:
        with suppress(OSError):  # The storage check reports it.
            write_atomic(wiring.storage / name, data)

    config = with_defaults(config)
    listen_s = LISTEN_S + 2 * config.gas_sensor.period_s
    mps_driver = create_mps_driver(config, wiring.storage, write_file)
    devices = create_devices(config, wiring.open_port, wiring.bus, mps_driver, wiring.board_utc_s)
    checks = [Check("Config", not config_problem, config_problem or "sound", "Correct it and run doctor again.")]
    remedy = "Remove the key, or set what it depends on. docs/config.md says when each key applies."
    checks += [Check(UNUSED_KEY_FAULT, False, str(key), remedy) for key in unused_keys]
    if config.gas_sensor.is_fitted:
        checks.append(Check("Detection floor", True, _floor_finding(config)))
    else:
        checks.append(Check(Part.GAS.value, True, "none is fitted, and an antenna is no gas alarm"))
    for found in await asyncio.gather(*(_listen_to(device, config, listen_s) for device in devices)):
        checks += found
    if config.autopilot.is_fitted:
        from plumefinder.unit.autopilot_checks import autopilot_checks

        checks += await autopilot_checks(config, wiring.open_port)
    checks += await team_checks(config, wiring.team)
    if config.antenna.is_fitted:
        checks += setting_checks(config, wiring.storage)
    if config.compass.kind != "none":
        has_one = read_memory(wiring.storage).compass is not None
        remedy = "Choose Calibrate compass in the unit's menu."
        checks.append(Check("Compass calibration", has_one, "stored" if has_one else "none", remedy))

    def beep() -> str:
        panel = Panel(config.pins, wiring.pin_factory())
        panel.signal(2700, light=True, vibrate=True)
        asyncio.get_running_loop().call_later(0.3, panel.close)
        return "driven for 0.3 s: check that you heard, saw and felt it"

    def draw() -> str:
        assert wiring.show
        wiring.show(View(Page.PROBLEM, "DOCTOR", text="The screen works."))
        return "drawn"

    def write() -> str:
        wiring.storage.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=wiring.storage):
            free_bytes = shutil.disk_usage(wiring.storage).free
        if free_bytes < LEAST_FREE_BYTES:
            raise OSError(f"only {free_bytes / 1e6:.0f} MB free")
        return f"{free_bytes / 1e9:.1f} GB free"

    def estimate() -> str:
        from plumefinder.mission.warming import warm_up

        warm_up(config)
        return f"{config.estimator} runs, and its kernels are compiled"

    if has_panel(config):
        remedy = "Stop the service, install python3-lgpio, and check [pins]."
        checks.append(_attempt("Buzzer, LED, motor", beep, remedy))
        await asyncio.sleep(0.4)
    if wiring.show:
        checks.append(_attempt("Screen", draw, "Check the LCD's overlay in config.txt, or set framebuffer in [board]."))
    return [
        *checks,
        _attempt("Storage", write, f"Make {wiring.storage} writable, or copy old logs off it and delete them."),
        _attempt("Estimator", estimate, "Check estimator in the config, or install again."),
    ]


def _floor_finding(config: Config) -> str:
    if floor_ppm := assumed_floor_ppm(config):
        return (
            f"not configured, so the worst is assumed: {HIGHEST_FLOOR_PERCENT_LEL:g} %LEL, or {floor_ppm:g} ppm of "
            f"{config.gas}. To rule out smaller leaks, measure it and set floor_ppm in [sensor]"
        )
    is_told = "floor_ppm" in config.sensor.model_fields_set
    return f"{config.sensor.floor_ppm:g} ppm, as configured" if is_told else "not configured, so none is assumed"


def _attempt(name: str, action: Callable[[], str], remedy: str) -> Check:
    try:
        return Check(name, True, action())
    except Exception as error:  # Every check must run, whatever the one before it met.
        return Check(name, False, str(error), remedy)


async def _listen_to(device: Device, config: Config, listen_s: float) -> list[Check]:
    samples: list[Sample] = []
    errors: list[str] = []
    with suppress(TimeoutError):
        async with asyncio.timeout(listen_s):
            await keep_running(device, samples.append, errors.append)
    if not samples or (errors and device.part is Part.ANTENNA):
        return [Check(device.part.value, False, errors[-1] if errors else "no data", device.remedy)]
    if blocks := [sample for sample in samples if isinstance(sample, AntennaBlock)]:
        return signal_checks(blocks, config.antenna)
    return [_judged(device, config, samples)]


def _is_bad_gas_sample(sample: Sample) -> bool:
    return isinstance(sample, GasSample) and sample.condition is not Condition.GOOD


def _judged(device: Device, config: Config, samples: list[Sample]) -> Check:
    name = device.part.value
    fixes = [sample for sample in samples if isinstance(sample, Fix)]
    if device.part is Part.GAS and config.gas_sensor.kind == "lines":
        # Lines of other quantities are faults until the first reading. Any fault after that fails the check.
        readings = list(dropwhile(_is_bad_gas_sample, samples)) or samples
        samples = [sample for sample in readings if _is_bad_gas_sample(sample)] or readings
    match fixes[-1] if device.part is Part.GNSS and fixes else samples[-1]:
        case GasSample(condition=Condition.GOOD, value=value):
            unit = "ppm" if config.gas_sensor.unit == "ppm" else "%LEL"
            return Check(name, True, f"reads {value:.4g} {unit}")
        case GasSample(condition=Condition.WARMING):
            return Check(name, False, "warming up", "Leave it in clean air for two minutes, and run doctor again.")
        case GasSample(condition=condition, detail=detail) if config.gas_sensor.kind == "lines":
            remedy = (
                "Make the instrument print the gas's concentration, and set gas, and unit and column in [gas_sensor], "
                "to match. For a label that is not recognised, give the number's column."
            )
            return Check(name, False, detail or condition, remedy)
        case GasSample(condition=Condition.FAULT, is_under_range=True, detail=detail):
            return Check(name, False, detail, "Leave it running in clean air. After 10 minutes, call its maker.")
        case GasSample(condition=condition, detail=detail):
            return Check(name, False, detail or condition, "Power it up again in clean air; if that fails, replace it.")
        case Fix(latitude=latitude, longitude=longitude):
            return Check(name, True, f"fix at {latitude:.5f}, {longitude:.5f}")
        case Field(acceleration_g=(_, _, up_g)):
            return Check(name, up_g > 0.7, f"{up_g:.2f} g upward", "Hold it level, and correct the axes in [compass].")
        case Voltage(volts=volts):
            is_charged = config.battery.empty_v < volts < 1.1 * config.battery.full_v
            return Check(name, is_charged, f"{volts:.2f} V", "Charge it, or correct empty_v and full_v in [battery].")
        case WindSample(speed_mps=speed_mps, from_deg=from_deg):
            return Check(name, True, f"{speed_mps:.1f} m/s from {from_deg:.0f}°")
    return Check(name, False, "no fix", "Take it outdoors, under open sky, for a minute.")
