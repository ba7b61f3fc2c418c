"""The emulator's picture: the LCD beside the world, with the true gas."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pygame

from plumefinder.emulator.faults import AntennaFault, AnyFault, Fault, FlightFault
from plumefinder.emulator.rig import Rig
from plumefinder.screen import pages
from plumefinder.screen.chart import Projection, corners_of, draw_chart
from plumefinder.screen.ink import BLACK, GREEN, GREY, PALE, RED, WHITE, write
from plumefinder.screen.view import View
from plumefinder.unit.presenter import chart_of

if TYPE_CHECKING:
    from plumefinder.emulator.flight import Flight

SIZE_PX = (1220, 640)
LCD, WORLD = pygame.Rect(16, 40, 480, 360), pygame.Rect(512, 40, 692, 450)
GAS_CELLS = 86
GAS_FROM_PPM, GAS_TO_PPM = 3.0, 1000.0
FAULT_KEYS = "qwertyuiopasdghjklz"
STATION_LINES = 10
HELP = (
    "1, 2, 3: the unit's buttons",
    "Arrows: walk.   F: follow the needle",
    "Space: pause.   + and -: speed.   Esc: quit",
)
FLYING_HELP = ("1: the steering switch.   2: the flight mode", "3: back to the scripted pilot", HELP[-1])


def draw_scene(rig: Rig, view: View, caption: str = "") -> pygame.Surface:
    scene, lcd = pygame.Surface(SIZE_PX, depth=32), pygame.Surface(pages.SIZE_PX, depth=32)
    scene.fill(WHITE)
    scene.fill(GREY, LCD.inflate(8, 8))
    if rig.flight:
        _draw_ground_station(scene, rig.flight)
    else:
        pages.draw(lcd, view)
        scene.blit(pygame.transform.smoothscale(lcd, LCD.size), LCD)
    write(scene, "The pilot's ground station" if rig.flight else "The unit's screen", 18, bottomleft=(LCD.left, 30))
    title = f"The world: true {'odour' if rig.world.odour else 'gas'} (green), true leaks (rings), posterior (blue)"
    write(scene, title, 18, width_px=WORLD.width, bottomleft=(WORLD.left, 30))
    _draw_world(scene, rig)
    sound = f"Buzzer: {rig.tone_hz:.0f} Hz" if rig.tone_hz else "Buzzer: quiet"
    write(scene, "" if rig.flight else sound, 18, RED if rig.tone_hz else GREY, topleft=(LCD.left, 416))
    write(scene, f"{rig.unit.instrument.clock():.1f} s  {caption}", 18, topright=(LCD.right, 416))
    for row, text in enumerate(FLYING_HELP if rig.flight else HELP):
        write(scene, text, 17, width_px=LCD.width, topleft=(LCD.left, 530 + 26 * row))
    write(scene, "Faults, on and off:", 17, topleft=(WORLD.left, 504))
    for number, (key, fault) in enumerate(fault_keys(rig).items()):
        place = (WORLD.left + 176 * (number % 4), 528 + 22 * (number // 4))
        write(
            scene, f"{key.upper()}: {fault.replace('_', ' ')}", 17, RED if fault in rig.faults else BLACK, topleft=place
        )
    return scene


def fault_keys(rig: Rig) -> dict[str, AnyFault]:
    own = FlightFault if rig.flight else AntennaFault if rig.antennae else ()
    return dict(zip(FAULT_KEYS, (*Fault, *own), strict=False))


def _draw_ground_station(scene: pygame.Surface, flight: "Flight") -> None:
    autopilot, pilot, left = flight.autopilot, flight.pilot, LCD.left + 10
    scene.fill(WHITE, LCD)
    switch = "on" if autopilot.is_switch_on else "off"
    title = f"{autopilot.name}: {autopilot.mode.name.lower()}, switch {switch}, {autopilot.frame.height_m:.1f} m up"
    write(scene, title, 18, topleft=(left, LCD.top + 6))
    for number, (name, value) in enumerate(pilot.values.items()):
        place = (left + 150 * (number % 3), LCD.top + 36 + 22 * (number // 3))
        write(scene, f"{name} -" if math.isnan(value) else f"{name} {value:.4g}", 15, GREY, topleft=place)
    for row, (time_s, severity, text) in enumerate(list(pilot.texts)[-STATION_LINES:]):
        colour, place = RED if severity <= 4 else BLACK, (left, LCD.top + 112 + 24 * row)
        write(scene, f"{time_s:.0f} s  {text}", 16, colour, width_px=LCD.width - 20, topleft=place)


def _draw_world(scene: pygame.Surface, rig: Rig) -> None:
    world = rig.world
    project = Projection(world.bounds, WORLD, world.leaks[0].place_m if world.leaks else None)  # It may lie outside.
    (west, east), (south, north) = world.bounds.east_m, world.bounds.north_m
    rows = round(GAS_CELLS * (north - south) / (east - west))
    ppm = world.air.excess_map_ppm(
        np.linspace(west, east, GAS_CELLS), np.linspace(north, south, rows), world.config.carrier.height_m
    )
    depth = np.clip(np.log(np.maximum(ppm, 1e-3) / GAS_FROM_PPM) / np.log(GAS_TO_PPM / GAS_FROM_PPM), 0.0, 1.0)
    gas = pygame.surfarray.make_surface((255 - depth.T[..., None] * (200, 70, 170)).astype(np.uint8))
    (left, bottom), _, (right, top), _ = project(corners_of(world.bounds))
    scene.blit(pygame.transform.scale(gas, (right - left, bottom - top)), (left, top))
    pygame.draw.rect(scene, PALE, (left, top, right - left, bottom - top), 1)
    if chart := chart_of(rig.unit.instrument):
        truly_here = replace(chart, here_m=tuple(rig.carrier.position_m.tolist()), facing_deg=rig.facing_deg)
        draw_chart(scene, truly_here, WORLD, project)
    for wall in world.walls:
        pygame.draw.lines(scene, BLACK, False, project([wall.start_m, wall.end_m]), 5)
    for leak in world.leaks:
        pygame.draw.circle(scene, GREEN, project([leak.place_m])[0], 13, 3)
