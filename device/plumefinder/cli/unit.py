"""plumefinder run and plumefinder doctor"""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from plumefinder.cli.output import Json, print_json, require_extra
from plumefinder.model.errors import InputError

ConfigFile = Annotated[Path | None, Parameter(help="The unit's config. By default, /etc/plumefinder/unit.toml.")]


def run(*, config: ConfigFile = None) -> None:
    """Run the unit on its board."""
    from plumefinder.unit.board import run_on_board

    _require_extras(config)
    run_on_board(config)


def doctor(*, config: ConfigFile = None, json: Json = False) -> None:
    """Check wiring, settings and sensors. Exits 1 if any check fails. Stop the running unit first."""
    import asyncio

    from systemd_watchdog import WatchDog

    from plumefinder.model.config_file import salvage_config
    from plumefinder.unit.board import board_wiring, config_path
    from plumefinder.unit.defaults import find_unused_unit_keys
    from plumefinder.unit.doctor import examine

    _require_extras(config)
    settings, problem = salvage_config(config_path(config))
    unused_keys = [] if problem else find_unused_unit_keys(settings)
    checks = asyncio.run(examine(settings, problem, board_wiring(settings, WatchDog()), unused_keys))
    passed = all(check.passed for check in checks)
    if json:
        print_json({"passed": passed, "checks": [asdict(check) for check in checks]})
    else:
        for check in checks:
            print(f"{'ok  ' if check.passed else 'FAIL'}  {check.name}: {check.finding}")
            if not check.passed:
                print(f"      {check.remedy}")
    if problem:
        raise InputError(f"{config_path(config)}, {problem}")
    if not passed:
        sys.exit(1)


def _require_extras(path: Path | None) -> None:
    from plumefinder.model.config_file import salvage_config
    from plumefinder.unit.board import config_path

    if salvage_config(config_path(path))[0].autopilot.is_fitted:
        require_extra("drone")
