"""The antennae's filtered voltages, first channel at the top, with hits marked across them."""

import numpy as np
import pygame

from plumefinder.screen.ink import AMBER, BLACK, GREEN, GREY, PALE, PURPLE, write
from plumefinder.screen.view import Traces

LABEL_PX, CAPTION_PX = 98, 18


def draw_traces(surface: pygame.Surface, traces: Traces, box: pygame.Rect) -> None:
    write(surface, traces.caption, 15, midleft=(box.left + 4, box.top + CAPTION_PX // 2 + 1))
    plot = pygame.Rect(box.left + LABEL_PX, box.top + CAPTION_PX, box.width - LABEL_PX - 2, box.height - CAPTION_PX)
    for place in traces.hit_places:
        surface.fill(PURPLE, (plot.left + place * plot.width - 1, plot.top, 3, plot.height))
    row_px, xs_px = plot.height // len(traces.health), np.linspace(plot.left, plot.right, len(traces.heights))
    for channel, (word, is_good) in enumerate(traces.health):
        row = pygame.Rect(box.left, plot.top + channel * row_px, box.width, row_px)
        if not is_good:
            surface.fill(AMBER, (*row.topleft, LABEL_PX - 2, row_px))
        pygame.draw.line(surface, PALE, row.topleft, row.topright)
        label = f"{channel + 1} {word}"
        write(surface, label, 16, GREEN if is_good else BLACK, LABEL_PX - 6, midleft=(row.left + 3, row.centery))
        points_px = np.column_stack([xs_px, row.centery - traces.heights[:, channel] * (row_px / 2 - 1)])
        pygame.draw.lines(surface, BLACK if is_good else GREY, False, points_px.tolist())
