"""The unit on real hardware."""

import asyncio
import signal
import subprocess
import sys
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path

from systemd_watchdog import WatchDog

from plumefinder.drivers.panel import pin_factory
from plumefinder.drivers.wires import LinuxBus, open_port
from plumefinder.drivers.workers import ThreadWorker
from plumefinder.estimators.protocol import ENTRY_POINT_GROUP
from plumefinder.model.config import Config
from plumefinder.model.config_file import salvage_config
from plumefinder.screen.framebuffer import Lcd
from plumefinder.unit.defaults import find_unused_unit_keys
from plumefinder.unit.loop import Unit, Wiring
from plumefinder.unit.payload_defaults import has_screen

INSTALLED_CONFIG = Path("/etc/plumefinder/unit.toml")
SWITCH_INTERVAL_S = 0.001  # How long the loop waits for Python code on the estimator's thread, each time.


def config_path(given: Path | None) -> Path | None:
    return given or (INSTALLED_CONFIG if INSTALLED_CONFIG.exists() else None)


def board_wiring(config: Config, watchdog: WatchDog) -> Wiring:
    return Wiring(
        open_port=open_port,
        bus=LinuxBus(config.board.i2c_bus, ThreadWorker),
        pin_factory=partial(pin_factory, config.pins.factory),
        new_worker=ThreadWorker,
        storage=config.board.storage,
        show=Lcd(config.board.framebuffer).show if has_screen(config) else None,
        heartbeat=watchdog.notify,
    )


def run_on_board(path: Path | None) -> None:
    config, problem = salvage_config(config_path(path))
    if problem:
        print(f"plumefinder: {config_path(path)}, {problem} Only the alarms will run.", file=sys.stderr)
    unused_keys = [] if problem else find_unused_unit_keys(config)
    for key in unused_keys:
        print(f"plumefinder: {config_path(path)}, {key}.", file=sys.stderr)
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    _keep_scipy_out(config)

    async def serve() -> bool:
        watchdog = WatchDog()
        unit = Unit(config, board_wiring(config, watchdog), config_problem=problem, unused_keys=unused_keys)
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, unit.stop)
        reporter = asyncio.create_task(_report_faults(unit))
        watchdog.ready()
        await unit.run()
        reporter.cancel()
        return unit.was_shut_down

    if asyncio.run(serve()) and config.pins.factory != "mock":
        subprocess.run(["systemctl", "poweroff"], check=False)


def _keep_scipy_out(config: Config) -> None:
    """numba loads it wherever it is installed, for 12 MB. Only someone else's estimator could need it."""
    chosen = entry_points(group=ENTRY_POINT_GROUP, name=config.estimator)
    if all(entry.module.startswith("plumefinder.") for entry in chosen):
        sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]  # Python's way to refuse an import.


async def _report_faults(unit: Unit) -> None:
    """To the journal, for a unit whose screen is the fault."""
    known: dict[str, str] = {}
    while True:
        await asyncio.sleep(1.0)
        for name, cause in unit.instrument.faults.items() - known.items():
            print(f"plumefinder: {name}: {cause}. Run plumefinder doctor.", file=sys.stderr)
        known = unit.instrument.faults
