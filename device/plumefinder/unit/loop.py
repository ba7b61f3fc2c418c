"""The one loop: every driver, the disk, the search and the screen, as tasks on it."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from plumefinder.drivers.fitted import OpenPort, keep_running
from plumefinder.drivers.panel import Panel
from plumefinder.drivers.wires import Bus
from plumefinder.drivers.workers import Worker
from plumefinder.links.team_transport import Transport
from plumefinder.model.config import Config
from plumefinder.model.key_usage import UnusedKey
from plumefinder.screen.view import View
from plumefinder.unit.annunciator import Annunciator
from plumefinder.unit.controls import Controls
from plumefinder.unit.defaults import with_defaults
from plumefinder.unit.devices import create_devices, create_mps_driver
from plumefinder.unit.instrument import Instrument
from plumefinder.unit.payload_defaults import has_panel
from plumefinder.unit.presenter import view_of
from plumefinder.unit.storage import Storage
from plumefinder.unit.tak import keep_showing_in_tak

TICK_S = 0.1
UNUSED_KEY_FAULT = "Unused key"


@dataclass(frozen=True, slots=True)
class Wiring:
    """All that differs between a board and the emulator. The clock is the running loop's."""

    open_port: OpenPort
    bus: Bus
    pin_factory: Callable[[], Any]
    new_worker: Callable[[str], Worker]
    storage: Path
    show: Callable[[View], None] | None
    heartbeat: Callable[[], None] = lambda: None
    team: Transport | None = None  # In place of the broker in the config.
    board_utc_s: Callable[[], float] = time.time  # Only for a fixed unit without a GPS.


class Unit:
    def __init__(
        self,
        config: Config,
        wiring: Wiring,
        seed: int = 0,
        config_problem: str | None = None,
        unused_keys: Sequence[UnusedKey] = (),
    ) -> None:
        loop, config = asyncio.get_running_loop(), with_defaults(config)
        started_s, faults = loop.time(), {"Config": config_problem} if config_problem else {}
        if unused_keys:
            more = f" and {len(unused_keys) - 1} more" if len(unused_keys) > 1 else ""
            faults[UNUSED_KEY_FAULT] = f"{unused_keys[0].name}{more}"
        self._wiring, self._panel = wiring, None
        try:
            self._panel = Panel(config.pins, wiring.pin_factory()) if has_panel(config) else None
        except Exception as error:  # Each pin library has errors of its own, and the screen can still warn.
            faults["Buzzer"] = f"NO SOUND: {error}"
        annunciator, storage = Annunciator(self._panel), Storage(wiring.storage, wiring.new_worker("disk"))
        self.mps_driver = create_mps_driver(config, wiring.storage, storage.keep_file)
        self._devices = create_devices(config, wiring.open_port, wiring.bus, self.mps_driver, wiring.board_utc_s)
        if config.autopilot.is_fitted:
            from plumefinder.unit.payload import AutopilotLink, Payload

            link = AutopilotLink(config, wiring.open_port)
            self._devices.append(link.device)
        self.instrument = Instrument(
            config, seed, self._devices, storage, annunciator, wiring.new_worker, lambda: loop.time() - started_s
        )
        self.instrument.standing_faults |= faults
        self.instrument.team.transport = wiring.team
        self.payload = Payload(link, self.instrument) if config.autopilot.is_fitted else None
        self.controls = Controls(self.instrument, self._shut_down)
        self._stopped = asyncio.Event()
        self.was_shut_down = False

    def view(self) -> View:
        return view_of(self.instrument, self.controls)

    def stop(self) -> None:
        """End the program. A search that is not shut down from the menu can be resumed."""
        self._stopped.set()

    async def run(self) -> None:
        instrument = self.instrument
        jobs = [self._tick(), instrument.storage.keep_saving(), instrument.team.run()]
        jobs.append(keep_showing_in_tak(instrument))
        if self.payload:
            jobs.append(self.payload.run())
        for device in self._devices:
            on_sample, on_error = (partial(call, device.part) for call in (instrument.take, instrument.health.failed))
            jobs.append(keep_running(device, on_sample, on_error))
        if "Config" not in instrument.standing_faults:
            jobs.append(instrument.searches.open(lambda: instrument.track.fix))
        if self._panel:
            self._panel.on_press(self.controls.press)
        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(job) for job in jobs]
                await self._stopped.wait()
                if self.was_shut_down:
                    await instrument.team.say_goodbye()
                for task in tasks:
                    task.cancel()
        finally:
            instrument.searches.stop()
            if instrument.antenna:
                instrument.antenna.log_samples()
            instrument.annunciator.announce(None)
            if self._panel:
                self._panel.close()
        if self.was_shut_down:
            instrument.storage.remember(open_search=None)
        await instrument.storage.close()

    def _shut_down(self) -> None:
        self.was_shut_down = True
        self.stop()

    async def _tick(self) -> None:
        while True:
            self.instrument.searches.mend_log()
            self.instrument.refresh()
            self.controls.tick()
            try:
                if self._wiring.show:
                    self._wiring.show(self.view())
                self.instrument.standing_faults.pop("Screen", None)
            except Exception as error:  # The alarms must outlive the screen.
                self.instrument.standing_faults["Screen"] = str(error)
            self._wiring.heartbeat()
            await asyncio.sleep(TICK_S)
