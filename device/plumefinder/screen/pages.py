"""Draws a View on a 320 × 240 surface."""

from dataclasses import replace

import pygame

from plumefinder.model.frame import unit_vector
from plumefinder.screen.chart import draw_chart, draw_legend
from plumefinder.screen.ink import (
    AMBER,
    BLACK,
    BLUE,
    GREY,
    PALE,
    PURPLE,
    RED,
    WHITE,
    badge,
    font,
    lettering,
    paragraph,
    write,
)
from plumefinder.screen.traces import draw_traces
from plumefinder.screen.view import Hits, MenuView, Needle, Page, Urgency, View

SIZE_PX = (320, 240)
BANNER, BODY, KEYS = pygame.Rect(0, 0, 320, 32), pygame.Rect(0, 32, 320, 186), pygame.Rect(0, 218, 320, 22)
FOOT, LEGEND = pygame.Rect(0, 184, 320, 34), pygame.Rect(222, 38, 98, 146)
UNWATCHED = pygame.Rect(208, 0, 112, 32)
BANNER_COLOURS = {
    Urgency.NONE: (BLACK, WHITE),
    Urgency.DOUBT: (AMBER, BLACK),
    Urgency.FAULT: (AMBER, BLACK),
    Urgency.GAS: (RED, WHITE),
}
DIAL_CENTRE_PX, DIAL_PX = (80, 108), 72
ARROW = ((0.0, 0.95), (0.55, 0.15), (0.2, 0.15), (0.2, -0.85), (-0.2, -0.85), (-0.2, 0.15), (-0.55, 0.15))
MENU_ROWS, TIGHTEST_ROW_PX = 5, 16


def draw(surface: pygame.Surface, view: View) -> None:
    surface.fill(WHITE)
    if view.menu:
        _menu(surface, view.menu)
    else:
        PAGES[view.page](surface, view)
        if _has_foot(view):
            surface.fill(WHITE if view.page is Page.NEEDLE else PALE, FOOT)
            paragraph(surface, view.line, FOOT.inflate(-8, 0), 24, RED if view.urgency is Urgency.GAS else BLACK)
    back, ink = BANNER_COLOURS[view.urgency]
    surface.fill(back, BANNER)
    # Away from the needle's page, the reading moves up here: it is never out of sight.
    has_reading = view.menu is not None or view.page is not Page.NEEDLE
    write(surface, view.banner, 26, ink, 200 if has_reading or not view.has_gas_sensor else 236, midleft=(4, 17))
    if not view.has_gas_sensor:
        surface.fill(WHITE, UNWATCHED)
        pygame.draw.rect(surface, RED, UNWATCHED, 2)
        write(surface, "NOT A", 14, RED, midtop=(UNWATCHED.centerx, 3))
        write(surface, "GAS ALARM", 14, RED, midtop=(UNWATCHED.centerx, 16))
    elif has_reading:
        write(surface, f"{view.percent_lel} %LEL", 20, ink, 108, midright=(316, 17))
    else:
        write(surface, _battery(view), 16, ink, 108, midright=(316, 17))
    surface.fill(BLACK, KEYS)
    for label, place in zip(view.labels, ("midleft", "center", "midright"), strict=True):
        write(surface, label, 17, WHITE, 125, **{place: getattr(KEYS.inflate(-8, 0), place)})


def _battery(view: View) -> str:
    return "" if view.battery_percent is None else f"bat {view.battery_percent:.0f}%"


def _has_foot(view: View) -> bool:
    return bool(view.line) and view.page in (Page.NEEDLE, Page.MAP, Page.ANTENNA, Page.SOURCE)


def _room(view: View) -> pygame.Rect:
    return pygame.Rect(BODY.topleft, (BODY.width, BODY.height - FOOT.height * _has_foot(view)))


def _notice(surface: pygame.Surface, view: View) -> None:
    surface.fill(AMBER, BODY)
    if view.has_gas_sensor:
        write(surface, "Senses no O2, CO", 30, center=(160, 62))
        write(surface, "or H2S.", 30, center=(160, 94))
    else:
        write(surface, "An antenna is no gas alarm.", 30, center=(160, 54))
        paragraph(surface, "It senses no flammable gas, O2, CO or H2S.", pygame.Rect(10, 74, 300, 46), 20)
    write(surface, "Not intrinsically safe.", 28, center=(160, 136))
    paragraph(surface, "Carry a certified multi-gas meter as well.", pygame.Rect(10, 166, 300, 48), 20)


def _needle_page(surface: pygame.Surface, view: View) -> None:
    if view.needle:
        _dial(surface, view.needle)
    elif view.stands:
        pygame.draw.circle(surface, BLUE, DIAL_CENTRE_PX, DIAL_PX)  # Green would say that it is safe.
        write(surface, "Stand", 36, WHITE, midbottom=DIAL_CENTRE_PX)
        write(surface, "here", 36, WHITE, midtop=DIAL_CENTRE_PX)
    else:
        pygame.draw.circle(surface, PALE, DIAL_CENTRE_PX, DIAL_PX, 4)
        write(surface, "no needle", 22, GREY, center=DIAL_CENTRE_PX)
    if view.chart:  # The estimate is in doubt, so the track takes its place.
        reading = f"{view.hits.recent} hits" if view.hits else f"{view.ppm} ppm"
        write(surface, reading, 20, BLACK, 76, midleft=(150, 45))
        write(surface, f"{view.percent_lel} %LEL" if view.has_gas_sensor else "", 20, BLACK, 80, midright=(316, 45))
        draw_chart(surface, replace(view.chart, larger_area=None), pygame.Rect(164, 54, 156, 130))
        return
    ink = RED if view.urgency is Urgency.GAS else BLACK
    if view.hits and view.urgency is not Urgency.GAS:
        _hits(surface, view.hits)
    else:
        write(surface, view.ppm, 52, ink, 156, midright=(316, 62))
        write(surface, f"ppm {view.gas}", 17, BLACK, 156, topright=(316, 86))
    if view.has_gas_sensor:
        write(surface, view.percent_lel, 36, ink, 100, bottomright=(264, 143))
        write(surface, "%LEL", 17, bottomright=(316, 139))
    else:
        write(surface, _battery(view), 16, GREY, midright=(316, 122))
    if view.leak:
        write(surface, view.leak[0], 22, BLUE, 160, midright=(316, 153))
        write(surface, view.leak[1], 18, BLUE, 164, midright=(316, 173))


def _hits(surface: pygame.Surface, hits: Hits) -> None:
    write(surface, hits.recent, 52, BLACK, 96, midright=(316, 62))
    write(surface, "hits in a minute", 17, BLACK, 156, topright=(316, 86))
    if hits.is_fresh:
        write(surface, "HIT", 22, WHITE, center=surface.fill(PURPLE, (164, 44, 52, 32)).center)


def _dial(surface: pygame.Surface, needle: Needle) -> None:
    x, y = DIAL_CENTRE_PX
    sin, cos = unit_vector(needle.angle_deg)
    pygame.draw.circle(surface, BLACK, DIAL_CENTRE_PX, DIAL_PX, 4)
    points_px = [
        (x + DIAL_PX * (right * cos + up * sin), y - DIAL_PX * (up * cos - right * sin)) for right, up in ARROW
    ]
    pygame.draw.polygon(surface, RED if needle.leads_out else GREY if needle.leaks else BLACK, points_px)
    if needle.leads_out:
        pygame.draw.circle(surface, RED, DIAL_CENTRE_PX, 24)
        write(surface, "OUT", 19, WHITE, center=DIAL_CENTRE_PX)
    if needle.leaks:
        # Along the shaft, where it leaves the arrow's shape whole, and never upside down.
        label = pygame.transform.rotozoom(lettering("SEARCH ON", 16, WHITE, 100), 90 - needle.angle_deg % 180, 1.0)
        surface.blit(label, label.get_rect(center=(x - 7 * sin, y + 7 * cos)))
    if needle.is_north_up:
        badge(surface, "N", (x, y - DIAL_PX + 8), BLACK)
    for mark, angle_deg in needle.leaks:
        right, up = unit_vector(angle_deg)
        badge(surface, mark, (round(x + (DIAL_PX - 8) * right), round(y - (DIAL_PX - 8) * up)), BLUE)


def _map(surface: pygame.Surface, view: View) -> None:
    if view.chart:
        draw_chart(surface, view.chart, _room(view).clip(0, 0, LEGEND.left - 2, SIZE_PX[1]))
        draw_legend(surface, view.chart, LEGEND)
    else:
        write(surface, "No map yet", 26, GREY, center=BODY.center)


def _antenna(surface: pygame.Surface, view: View) -> None:
    if view.traces:
        draw_traces(surface, view.traces, _room(view))
    else:
        write(surface, "No antenna data", 26, GREY, center=_room(view).center)


def _table(surface: pygame.Surface, view: View) -> None:
    room = _room(view).inflate(-12, -4)
    paragraph(surface, view.text, room, 24)
    rows = view.rows[: room.height // TIGHTEST_ROW_PX]
    pitch_px = min(room.height // max(len(rows), 1), 23)
    for number, (label, text) in enumerate(rows):
        middle_px = room.top + 1 + pitch_px // 2 + pitch_px * number
        write(surface, label, 17, BLUE, 98, midleft=(4, middle_px))
        width_px = 304 - min(font(17).size(label)[0], 92)
        write(surface, text, pitch_px - 2, BLACK, width_px, midright=(316, middle_px))


def _menu(surface: pygame.Surface, menu: MenuView) -> None:
    write(surface, menu.title, 23, BLUE, midleft=(4, 48))
    first = max(min(menu.selected - MENU_ROWS // 2, len(menu.items) - MENU_ROWS), 0)
    for row, item in enumerate(menu.items[first : first + MENU_ROWS]):
        box, is_selected = pygame.Rect(0, 64 + 30 * row, 320, 30), first + row == menu.selected
        if is_selected:
            surface.fill(BLUE, box)
        write(surface, item, 25, WHITE if is_selected else BLACK, 296, midleft=(10, box.centery + 1))
    if len(menu.items) > MENU_ROWS:
        write(surface, f"{menu.selected + 1}/{len(menu.items)}", 17, GREY, midright=(316, 48))


PAGES = {
    Page.NOTICE: _notice,
    Page.NEEDLE: _needle_page,
    Page.MAP: _map,
    Page.ANTENNA: _antenna,
    Page.SOURCE: _table,
    Page.NOTES: _table,
    Page.HEALTH: _table,
    Page.PROBLEM: _table,
}
