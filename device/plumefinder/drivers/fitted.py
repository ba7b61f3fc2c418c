"""The devices that a config says are fitted, each kept running through any fault."""

import asyncio
import errno
from collections.abc import AsyncGenerator, Callable
from contextlib import AbstractAsyncContextManager, aclosing
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

from plumefinder.drivers.ads1115 import antenna_blocks
from plumefinder.drivers.anemometers import DEFAULT_BAUD, wind_parser
from plumefinder.drivers.battery import battery_samples
from plumefinder.drivers.bridge import open_bridge
from plumefinder.drivers.compass import compass_samples
from plumefinder.drivers.gas_lines import GasLineDecoder
from plumefinder.drivers.gnss import GnssParser
from plumefinder.drivers.lines import LineParser, listen
from plumefinder.drivers.mps import MpsDriver
from plumefinder.drivers.samples import DeviceError, Sample
from plumefinder.drivers.wires import Bus, Connect, Stream
from plumefinder.model.config import Config
from plumefinder.model.hardware import HEADER_UART

RETRY_S = 0.5
SILENT_S = 2.5
PI_5_SERIAL0 = f"On a Raspberry Pi 5 that port is the debug header: GPIO14 and GPIO15 are {HEADER_UART}."
CAUSES = {errno.EACCES: "no permission", errno.EAGAIN: "used by another program", errno.EBUSY: "busy"}

OpenPort = Callable[[str, int], AbstractAsyncContextManager[Stream]]


class Part(StrEnum):
    GAS = "Gas sensor"
    GNSS = "GPS"
    COMPASS = "Compass"
    BATTERY = "Battery gauge"
    WIND = "Anemometer"
    ANTENNA = "Antenna"
    AUTOPILOT = "Autopilot"


@dataclass(frozen=True, slots=True)
class Device:
    part: Part
    samples: Callable[[], AsyncGenerator[Sample]]  # Connects afresh, and runs until something goes wrong.
    stale_after_s: float
    remedy: str


def fitted_devices(config: Config, open_port: OpenPort, bus: Bus, mps_driver: MpsDriver) -> list[Device]:
    gas, gnss, wind = config.gas_sensor, config.gnss, config.anemometer
    on_bus = f"Check its four wires, and that I2C bus {config.board.i2c_bus} is switched on."

    def on_port(table: str, port: str, baud: int) -> str:
        remedy = f"Check its cable and power, and that it is on {port} at {baud} baud (table [{table}])."
        return f"{remedy} {PI_5_SERIAL0}" if port == "/dev/serial0" else remedy

    connect: Connect = partial(open_port, gas.port, gas.baud)
    remedy = on_port("gas_sensor", gas.port, gas.baud)
    if gas.kind == "mps_i2c":
        connect = partial(open_bridge, bus, gas.address, gas.crystal_hz, gas.baud)
        remedy = f"{on_bus} Check address and crystal_hz in [gas_sensor]."

    def gas_samples() -> AsyncGenerator[Sample]:
        if gas.kind == "lines":
            return listen(connect, LineParser(GasLineDecoder(gas, config.gas).decode), 2 * gas.stale_after_s)
        return mps_driver.read_samples(connect)

    devices = [Device(Part.GAS, gas_samples, gas.stale_after_s, remedy)] if gas.is_fitted else []
    if not config.autopilot.is_fitted:  # A payload takes its position from the autopilot.
        connect_gnss, remedy = partial(open_port, gnss.port, gnss.baud), on_port("gnss", gnss.port, gnss.baud)
        devices.append(Device(Part.GNSS, lambda: listen(connect_gnss, GnssParser(), SILENT_S), SILENT_S, remedy))
    if config.compass.kind != "none":
        devices.append(Device(Part.COMPASS, partial(compass_samples, bus, config.compass), 1.5, on_bus))
    if config.battery.kind != "none":
        devices.append(Device(Part.BATTERY, partial(battery_samples, bus, config.battery.address), 2.0, on_bus))
    if wind.kind != "none":
        baud = wind.baud or DEFAULT_BAUD[wind.kind]
        connect_wind = partial(open_port, wind.port, baud)
        remedy = on_port("anemometer", wind.port, baud)
        if wind.kind == "trisonica":
            remedy += " Its output must include the direction, tag D."
        devices.append(Device(Part.WIND, lambda: listen(connect_wind, wind_parser(wind), SILENT_S), SILENT_S, remedy))
    if config.antenna.is_fitted:
        blocks = partial(bus.stream, partial(antenna_blocks, settings=config.antenna))
        devices.append(Device(Part.ANTENNA, blocks, 1.5, f"{on_bus} Check address in [antenna]."))
    return devices


async def keep_running(device: Device, on_sample: Callable[[Sample], None], on_error: Callable[[str], None]) -> None:
    while True:
        try:
            async with aclosing(device.samples()) as samples:
                async for sample in samples:
                    on_sample(sample)
        except DeviceError as error:
            on_error(str(error))
        except OSError as error:
            on_error(CAUSES.get(error.errno or 0, "not connected"))
        await asyncio.sleep(RETRY_S)
