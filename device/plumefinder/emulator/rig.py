"""The real unit, wired to virtual devices in a simulated world."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np

from plumefinder.drivers.compass import Calibration, declination_deg
from plumefinder.drivers.panel import LEFT, MIDDLE, pin_factory
from plumefinder.drivers.workers import ThreadWorker
from plumefinder.emulator import i2c_devices
from plumefinder.emulator.antennae import Antennae
from plumefinder.emulator.cables import Cable, PseudoTerminal
from plumefinder.emulator.carrier import Carrier
from plumefinder.emulator.faults import CLOCK_JUMP, JUMP_M, AntennaFault, AnyFault, Fault, FaultyWorker
from plumefinder.emulator.serial_devices import VirtualMps, gnss_epoch, wind_line
from plumefinder.emulator.world import World
from plumefinder.model.frame import Origin, speed_and_from_deg
from plumefinder.model.gases import PURE_GAS_PPM
from plumefinder.model.hardware import get_ppm_per_percent_lel
from plumefinder.screen.view import View
from plumefinder.unit.loop import Unit, Wiring

GNSS_PERIOD_S = 0.2
PINS_FORGET_STEPS = 1000  # A mock pin keeps every change.
WARM_UP_S = 3.0
TEST_GAS_PERCENT_LEL = 25.0
START_UTC = datetime(2027, 1, 4, 12, tzinfo=UTC)


class Rig:
    """Build it on a running loop. `scratch` holds the unit's storage and the pseudo-terminals' links.

    Unless it `is_watched`, the unit composes a frame only when `view` is asked for, which saves a quarter of the work.
    """

    def __init__(
        self,
        world: World,
        rng: np.random.Generator,
        scratch: Path,
        seed: int = 0,
        *,
        is_real_time: bool = False,
        config_problem: str | None = None,
        is_watched: bool = True,
    ) -> None:
        config = world.config
        self.world, self._rng, self.carrier = world, rng, Carrier(world, rng)
        self.faults: set[AnyFault] = set()
        self.steer: Callable[[], float | None] = lambda: self.unit.instrument.heading_deg
        self.added_ppm = 0.0
        self.is_source_capped = False
        self._step_s = world.air_step_s
        self.facing_deg, self.utc = 0.0, START_UTC
        self.gnss_period_s = GNSS_PERIOD_S
        self._shown: View | None = None
        self._origin = Origin.of(config.site) or Origin(0.0, 0.0)
        self._velocity_mps = (0.0, 0.0)

        self.mps = VirtualMps(
            round(WARM_UP_S / config.gas_sensor.period_s), config.site.temperature_c, config.site.pressure_kpa
        )
        self.gas_cable, self._gnss, self._wind = (
            PseudoTerminal(scratch / name) if is_real_time else Cable() for name in ("gas", "gnss", "wind")
        )
        ports = {
            config.gas_sensor.port: self.gas_cable,
            config.gnss.port: self._gnss,
            config.anemometer.port: self._wind,
        }
        self.flight = None
        if world.drone:
            from plumefinder.emulator.flight import Flight

            self._link = PseudoTerminal(scratch / "autopilot") if is_real_time else Cable()
            self.flight = Flight(world, self.carrier, self._link, self.faults, rng, START_UTC)
            ports[str(config.autopilot.port)] = self._link
        self._cables = list(ports.values())
        declination = declination_deg(self._origin.latitude, self._origin.longitude, START_UTC)
        chips = i2c_devices.compass_chips(lambda: self.facing_deg - declination)
        chips[0x40] = i2c_devices.battery_chip(lambda: 6.5 if Fault.FLAT_BATTERY in self.faults else 8.1)
        if config.gas_sensor.kind == "mps_i2c":
            chips[0x4D] = self.gas_cable = i2c_devices.VirtualBridge()
        self.gas_cable.on_request = lambda data: self._send(self.gas_cable, self.mps.reply_to(data))
        self.bus = i2c_devices.VirtualBus(chips, lambda: Fault.STUCK_BUS in self.faults)
        self.antennae = Antennae(config.antenna, rng, self.faults) if config.antenna.is_fitted else None
        if self.antennae:
            chips[0x48] = i2c_devices.VirtualAds1115(self.antennae.volts, self.bus.link.now_s)

        self.pins = pin_factory("mock")
        self.wiring = Wiring(
            open_port=lambda port, baud: ports[port].open(baud),
            bus=self.bus,
            pin_factory=lambda: self.pins,
            new_worker=lambda name: FaultyWorker(name, self.faults, ThreadWorker(name) if is_real_time else None),
            storage=scratch / "storage",
            show=partial(setattr, self, "_shown") if is_watched and not world.drone else None,
        )
        self.unit = Unit(config, self.wiring, seed, config_problem)
        pointing = self.unit.instrument.pointing
        earth_ut = math.hypot(i2c_devices.HORIZONTAL_UT, i2c_devices.DOWNWARD_UT)
        pointing.calibration = pointing.calibration or Calibration(i2c_devices.OWN_FIELD_UT, earth_ut)

    @property
    def view(self) -> View | None:
        """What is on the screen."""
        return self._shown if self.wiring.show or self.world.drone else self.unit.view()

    @property
    def is_vibrating(self) -> bool:
        return bool(self.pins.pin(self.world.config.pins.motor).state)

    @property
    def tone_hz(self) -> float | None:
        """What the buzzer's pin is doing."""
        pin = self.pins.pin(self.world.config.pins.buzzer)
        return pin.frequency if pin.state else None

    async def press(self, button: int) -> None:
        pins = self.world.config.pins
        pin = self.pins.pin((pins.left_button, pins.middle_button, pins.right_button)[button])
        pin.drive_low()
        await asyncio.sleep(0.05)
        pin.drive_high()
        await asyncio.sleep(0.15)

    async def choose(self, *labels: str) -> None:
        """Opens the menu unless one is open, and picks each label in turn, by the buttons alone."""
        if not (self.view and self.view.menu):
            await self.press(MIDDLE)
        for label in labels:
            if not (menu := self.view and self.view.menu):
                return  # An alarm has closed it.
            for _ in range(menu.items.index(label) - menu.selected):
                await self.press(LEFT)
            await self.press(MIDDLE)

    @asynccontextmanager
    async def running(self) -> AsyncIterator["asyncio.Task[None]"]:
        """Gives the unit's task, which ends if the unit shuts itself down."""
        async with asyncio.TaskGroup() as group:
            devices, unit = group.create_task(self.run_devices()), group.create_task(self.unit.run())
            yield unit
            self.unit.stop()
            await unit
            devices.cancel()
        for cable in self._cables:
            cable.plug(False)

    async def run_devices(self) -> None:
        loop, config = asyncio.get_running_loop(), self.world.config
        due_s, step = loop.time(), 0
        while True:
            step, due_s = step + 1, due_s + self._step_s
            await asyncio.sleep(due_s - loop.time())
            self._move()
            if self.gas_cable.is_plugged == (Fault.GAS_CABLE in self.faults):
                self.mps.power_up()  # The cable carries its supply too.
            self.gas_cable.plug(Fault.GAS_CABLE not in self.faults)
            self._gnss.plug(Fault.GPS_CABLE not in self.faults)
            if step % round(config.gas_sensor.period_s / self._step_s) == 0 and Fault.FROZEN not in self.faults:
                self._measure_gas()
            if step % round(self.gnss_period_s / self._step_s) == 0:
                if not self.flight:
                    self._send_fix()
                self._send_wind()
            if step % PINS_FORGET_STEPS == 0:
                for pin in self.pins.pins.values():
                    pin.clear_states()

    def _move(self) -> None:
        heading_deg, before_m = None if self.flight else self.steer(), self.carrier.position_m
        if self.flight:
            self._send(self._link, self.flight.advance(self._step_s))
            self.facing_deg = self.flight.autopilot.heading_deg
        bottle_ppm = (Fault.TEST_GAS in self.faults) * TEST_GAS_PERCENT_LEL * self._ppm_per_percent_lel
        self.carrier.advance(heading_deg, self.added_ppm + bottle_ppm)
        if blocked := self.carrier.take_blocked():
            self.unit.instrument.tell(blocked)
        for whiff_s in self.carrier.take_whiffs_s():
            if self.antennae and not self.is_source_capped:
                self.antennae.add_whiff(asyncio.get_running_loop().time() - self.carrier.time_s + whiff_s)
        self._velocity_mps = tuple(((self.carrier.position_m - before_m) / self._step_s).tolist())
        self.facing_deg = self.facing_deg if heading_deg is None else heading_deg
        self.utc += timedelta(seconds=self._step_s)

    @property
    def _ppm_per_percent_lel(self) -> float:
        return get_ppm_per_percent_lel(self.world.config.gas, self.world.config.gas_sensor) or PURE_GAS_PPM / 100

    def _measure_gas(self) -> None:
        hardware, ppm = self.unit.instrument.config.gas_sensor, self.carrier.read_ppm()
        is_ppm = hardware.unit == "ppm"
        value = ppm if is_ppm else round(ppm / self._ppm_per_percent_lel, 1)
        if hardware.kind == "lines":
            self._send(self.gas_cable, f"{value:g}\r\n".encode())
        else:
            self.mps.measure(value, self._ppm_per_percent_lel if is_ppm else 1.0)

    def _send_fix(self) -> None:
        east_m, north_m = self.carrier.fix_m.tolist()
        place = self._origin.to_degrees(east_m + JUMP_M * (Fault.GPS_JUMP in self.faults), north_m)
        utc = self.utc + CLOCK_JUMP * (Fault.CLOCK_JUMP in self.faults)
        self._send(self._gnss, gnss_epoch(utc, None if Fault.NO_FIX in self.faults else place, self._velocity_mps))

    def _send_wind(self) -> None:
        if (kind := self.world.config.anemometer.kind) != "none" and AntennaFault.NO_WIND not in self.faults:
            apparent_mps = np.subtract(self.world.air.wind_mps, self._velocity_mps).tolist()
            speed_mps, from_deg = speed_and_from_deg(*apparent_mps)
            self._send(self._wind, wind_line(kind, speed_mps, (from_deg - self.facing_deg) % 360))

    def _send(self, cable: Cable, data: bytes) -> None:
        if data and Fault.GARBAGE in self.faults:  # Cut short, with noise after it.
            data = data[: self._rng.integers(len(data) - 1)] + b"\xff" + self._rng.bytes(12)
        cable.send(data)
