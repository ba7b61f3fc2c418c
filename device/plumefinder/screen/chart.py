"""The map, north up: area, zones, track coloured by gas, posterior and leaks."""

import math

import numpy as np
import pygame

from plumefinder.model.arrays import Floats
from plumefinder.model.config import Area
from plumefinder.model.frame import unit_vector
from plumefinder.model.state import Source
from plumefinder.model.wording import two_figures
from plumefinder.screen.ink import BLACK, BLUE, GREEN, GREY, PALE, PINK, PURPLE, RED, WHITE, badge, wrapped, write
from plumefinder.screen.view import Chart

GAS_COLOURS = ((300.0, (130, 0, 0)), (30.0, RED), (4.0, (255, 140, 0)))  # From so many times the noise.
ELLIPSE_CORNERS = 32


class Projection:
    def __init__(self, area: Area, box: pygame.Rect, also_m: tuple[float, float] | None = None) -> None:
        corners_m = np.array([*zip(area.east_m, area.north_m, strict=True), also_m or area.centre_m])
        self._centre_m, self._centre_px = (corners_m.min(axis=0) + corners_m.max(axis=0)) / 2, box.center
        self.px_per_m = float((np.subtract(box.size, 12) / np.ptp(corners_m, axis=0)).min())

    def __call__(self, points_m: Floats | list[tuple[float, float]]) -> list[tuple[int, int]]:
        points_px = (np.asarray(points_m) - self._centre_m) * (self.px_per_m, -self.px_per_m) + self._centre_px
        return [(x, y) for x, y in np.clip(points_px, -10_000, 10_000).astype(int).tolist()]


def corners_of(area: Area) -> list[tuple[float, float]]:
    (west, east), (south, north) = area.east_m, area.north_m
    return [(west, south), (east, south), (east, north), (west, north)]


def draw_chart(surface: pygame.Surface, chart: Chart, box: pygame.Rect, project: Projection | None = None) -> None:
    project = project or Projection(chart.larger_area or chart.area, box, chart.here_m)
    surface.set_clip(box)
    for zone in chart.zones:
        pygame.draw.polygon(surface, PALE, project(list(zone.corners_m)))
    outlines_m = (*chart.flammable_zones_m, *chart.alarm_zones_m)
    flammable_px = [project(np.array(outline)) for outline in outlines_m if len(outline) > 2]
    for outline_px in flammable_px:
        pygame.draw.polygon(surface, PINK, outline_px)
    if chart.larger_area:
        pygame.draw.lines(surface, GREEN, True, project(corners_of(chart.larger_area)), 2)
    pygame.draw.lines(surface, BLACK, True, project(corners_of(chart.area)))
    if chart.track:
        track_px = project([(east_m, north_m) for east_m, north_m, _ in chart.track])
        pygame.draw.lines(surface, GREY, False, [track_px[0], *track_px], 2)
        clean_ppm = min(ppm for _, _, ppm in chart.track)
        for point_px, (_, _, ppm) in zip(track_px, chart.track, strict=True):
            if colour := next((c for times, c in GAS_COLOURS if ppm - clean_ppm > times * chart.noise_ppm), None):
                pygame.draw.circle(surface, colour, point_px, 3)
    if chart.samples_m is not None:
        for x, y in project(chart.samples_m[:, :2]):
            surface.fill(BLUE, (x - 1, y - 1, 2, 2))
    for hit_px in set(project(list(chart.hits_m)) if chart.hits_m else ()):
        _draw_hit(surface, hit_px)
    for mark, source in chart.sources.items():
        _draw_source(surface, mark, source, project, box)
    for outline_px in flammable_px:  # Last, so that nothing hides its edge.
        pygame.draw.lines(surface, RED, True, outline_px, 2)
    if chart.here_m:
        (here_px,) = project([chart.here_m])
        if chart.facing_deg is not None:
            east, north = unit_vector(chart.facing_deg)
            pygame.draw.line(surface, BLACK, here_px, (here_px[0] + 14 * east, here_px[1] - 14 * north), 3)
        pygame.draw.circle(surface, BLACK, here_px, 6)
        pygame.draw.circle(surface, WHITE, here_px, 3)
    bar_m = 10.0 ** math.floor(math.log10(box.width / 4 / project.px_per_m))
    (left, bottom), *_ = project(corners_of(chart.larger_area or chart.area))
    left, bottom = max(left, box.left) + 6, min(bottom, box.bottom) - 8
    surface.fill(BLACK, (left, bottom, bar_m * project.px_per_m, 3))
    write(surface, f"{bar_m:g} m, N up", 14, bottomleft=(left, bottom - 1))
    surface.set_clip(None)


def draw_legend(surface: pygame.Surface, chart: Chart, box: pygame.Rect) -> None:
    """Only what is on the map, dangers first."""
    swatches = [
        (chart.flammable_zones_m or chart.alarm_zones_m, "may be flammable", PINK, RED),
        (chart.zones, "keep out", PALE, PALE),
        (chart.larger_area, "wider area", WHITE, GREEN),
        (any(source.stopped for source in chart.sources.values()), "stopped", GREY, GREY),
    ]
    top_px = box.top
    for is_drawn, label, fill, edge in swatches:
        if is_drawn:
            swatch = surface.fill(fill, (box.left, top_px + 1, 12, 12))
            pygame.draw.rect(surface, edge, swatch, 2)
            for line in wrapped(label, 14, box.width - 16):
                write(surface, line, 14, RED if edge == RED else BLACK, topleft=(box.left + 16, top_px))
                top_px += 17
    if chart.hits_m:
        _draw_hit(surface, (box.left + 6, top_px + 7))
        write(surface, "hit", 14, topleft=(box.left + 16, top_px))
        top_px += 17
    for times, colour in GAS_COLOURS if chart.has_gas_sensor else ():
        pygame.draw.circle(surface, colour, (box.left + 6, top_px + 7), 4)
        write(surface, f"{two_figures(times * chart.noise_ppm)} ppm", 14, topleft=(box.left + 16, top_px))
        top_px += 17


def _draw_hit(surface: pygame.Surface, centre_px: tuple[int, int]) -> None:
    x, y = centre_px
    pygame.draw.polygon(surface, PURPLE, [(x - 5, y), (x, y - 5), (x + 5, y), (x, y + 5)])


def _draw_source(surface: pygame.Surface, mark: str, source: Source, project: Projection, box: pygame.Rect) -> None:
    colour = GREY if source.stopped else BLUE
    pygame.draw.lines(surface, colour, True, project(source.outline_m(ELLIPSE_CORNERS)), 2)
    ((x, y),) = project([(source.east_m, source.north_m)])
    pygame.draw.line(surface, BLACK, (x - 7, y), (x + 7, y), 2)
    pygame.draw.line(surface, BLACK, (x, y - 7), (x, y + 7), 2)
    badge(surface, mark, pygame.Rect(x - 24, y - 24, 22, 22).clamp(box).center, colour)
