"""plumefinder emulate"""

import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Literal

from plumefinder.cli.output import (
    Json,
    Report,
    Seed,
    check_output,
    deliver,
    open_output,
    print_json,
    progress_shown,
    require_extra,
    write_output,
)
from plumefinder.model.errors import InputError, suggest


def emulate(
    world: Literal["lab", "yard", "meadow"] = "lab",
    /,
    *,
    headless: bool = False,
    drawn: bool = False,
    scenario: str | None = None,
    movie: Path | None = None,
    truth: Literal["parcels", "filaments"] | None = None,
    estimator: str | None = None,
    sensor: Literal["fast", "fast_i2c", "catalogue", "lines"] | None = None,
    anemometer: Literal["none", "windsonic", "trisonica", "nmea"] | None = None,
    drone: Literal["ardupilot", "px4", "rover"] | None = None,
    fault: tuple[str, ...] = (),
    seed: Seed = 0,
    json: Json = False,
    log: Path | None = None,
    screenshot: Path | None = None,
    report: Report = None,
) -> None:
    """Run the unit on this computer, against virtual devices in a simulated world.

    Parameters
    ----------
    world
        The lab is Anderson and Leang's 4.3 by 2.7 m bench. The yard is 100 m square, with shifting wind and GPS error.
        The meadow is Myrick and Baker's: a pheromone source, sought with moth antennae.
    headless
        Follow the needle without a window, as fast as possible. The default where there is no display.
    drawn
        Draw the lab's leak and wind at random, or the yard's kind of weather.
    scenario
        A variation of the yard, such as main_break, two_leaks or wall (see docs/worlds.md).
    movie
        Play this GADEN concentration movie (.npz) as the air.
    truth
        The meadow's odour: independent parcels (the default), or a filament plume, whose hits come in runs.
    estimator
        plume, anderson, lagrangian, or an installed plug-in. By default, the world's own.
    sensor
        The gas sensor: fast, unless the scenario has its own. The catalogue MPS is too coarse for the lab's leak.
        In the meadow there is none unless one is named, and then it only sounds the alarms.
    anemometer
        Fit one of these.
    drone
        Make the unit a payload in the yard, steering a virtual ArduPilot Copter, PX4 or ArduPilot Rover.
    fault
        Inject a fault between two times in seconds, such as gas_cable@10-20. May be repeated.
    log
        Save the mission log to this .mcap file.
    screenshot
        Save the last picture of the window to this .png file.
    """
    import numpy as np
    import pygame

    from plumefinder.emulator.emulation import PlannedFault, run_emulation
    from plumefinder.emulator.faults import AntennaFault, FlightFault
    from plumefinder.emulator.fittings import fitted, flown
    from plumefinder.emulator.lab import drawn_lab_world, lab_world
    from plumefinder.emulator.meadow import meadow_world
    from plumefinder.emulator.movie import load_movie, movie_world
    from plumefinder.emulator.scenarios import SCENARIOS
    from plumefinder.estimators.protocol import find_estimator
    from plumefinder.mission.result import Result

    if movie and (drawn or world != "lab"):
        raise InputError("A movie brings its own bench and leak. Give --movie with lab, and without --drawn.")
    if scenario is not None and (drawn or world != "yard"):
        raise InputError("A scenario is a variation of the yard. Give --scenario with yard, and without --drawn.")
    if scenario is not None and scenario not in SCENARIOS:
        raise InputError(f"--scenario: '{scenario}' is not a scenario. {suggest(scenario, SCENARIOS)}")
    if drone and world != "yard":
        raise InputError("Only the yard has room for a vehicle. Give --drone with yard.")
    if drone:
        require_extra("drone")
    if truth and world != "meadow":
        raise InputError("Only the meadow has two truths. Give --truth with meadow.")
    if world == "meadow" and drawn:
        raise InputError("The meadow is always drawn at random. Leave out --drawn, and give --seed.")
    if world == "meadow" and anemometer == "none":
        raise InputError("Hits tell nothing without the wind that brought them. Give the meadow an anemometer.")
    check_output(report, ".html", ".htm", extra="report")
    check_output(screenshot, ".png")
    check_output(log, ".mcap")
    if log and log.exists():
        raise InputError(f"{log}: the file exists, and a log is never overwritten. Choose another name.")
    faults, rng = [PlannedFault.of(text) for text in fault], np.random.default_rng(seed)
    if world != "meadow" and (odd := [planned.fault for planned in faults if isinstance(planned.fault, AntennaFault)]):
        raise InputError(f"--fault: '{odd[0]}' is for a unit with an antenna. Give it with meadow.")
    if not drone and (unflown := [planned.fault for planned in faults if isinstance(planned.fault, FlightFault)]):
        raise InputError(f"--fault: '{unflown[0]}' is for a payload. Give it with --drone.")
    if world == "meadow":
        scene = meadow_world(rng, truth or "parcels")
    elif world == "yard":
        scene = SCENARIOS[scenario or ("drawn_weather" if drawn else "drone" if drone else "yard")](rng)
    else:
        scene = movie_world(load_movie(movie), rng) if movie else drawn_lab_world(rng) if drawn else lab_world(rng)
    scene = fitted(scene.told(estimator=estimator or scene.config.estimator), sensor, anemometer)
    if drone:
        scene = flown(scene, drone, keeps_anemometer=anemometer is not None)
    find_estimator(scene.config.estimator)
    if not headless and _has_display():
        emulation = run_emulation(scene, rng, seed, has_window=True, faults=faults)
    else:
        with progress_shown("Searching") as progress:
            emulation = run_emulation(scene, rng, seed, faults=faults, progress=progress)

    if log:
        write_output(log, emulation.log)
    if screenshot:
        with open_output(screenshot) as file:
            pygame.image.save(emulation.picture, file, "png")
    searcher, leaks = emulation.searcher, [asdict(leak) for leak in scene.leaks]
    if searcher and searcher.refusal:
        raise InputError(f"--estimator {scene.config.estimator}: {searcher.refusal}")
    more = {"time_s": emulation.time_s, "truth": leaks[0] if leaks else None, "leaks": leaks}
    if searcher and searcher.finder and searcher.advice:
        notes = (
            f"The simulated search took {emulation.time_s:.1f} s.",
            *([f"Picture: {screenshot}"] * bool(screenshot)),
        )
        title, truth_m = f"{scenario or world}, seed {seed}", scene.leaks[0].place_m if leaks else None
        deliver(
            Result(title, searcher.finder, searcher.advice.state, emulation.readings, None, notes, truth_m),
            json,
            report,
            more,
        )
    elif json:
        print_json({"status": "searching", "ruled_out_g_per_s": None, "ruled_out_below_m": None, "sources": [], **more})
    else:
        print("The run ended with no search under way.")


def _has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
