"""The incident report's map: the usual one, with the alarms and the silent units."""

from collections import defaultdict

import numpy as np
from matplotlib.figure import Figure

from plumefinder.mission.figures import map_figure
from plumefinder.mission.incident import Incident
from plumefinder.mission.incident_station import Contact
from plumefinder.mission.result import Result

ALARM_COLOR, SILENT_COLOR = "#c1121f", "#ffb703"


def draw_incident_map(incident: Incident, result: Result) -> Figure:
    """Return the map with each alarm's peak, numbered as in the alarm table, and each silent unit's last position."""
    figure = map_figure(result)
    if (origin := result.origin) is None:
        return figure
    axes, numbers_by_position = figure.axes[0], defaultdict(list)
    for number, span in enumerate(incident.alarms, start=1):
        if span.place and not span.is_bump_test:
            numbers_by_position[span.place].append(str(number))
    silent_positions = [
        unit.position
        for unit in incident.recorded_units
        if unit.position and unit.contact in (Contact.SILENT, Contact.DISMISSED)
    ]
    for label, positions, marker, color, size_pt in (
        ("silent unit", silent_positions, "s", SILENT_COLOR, 11),
        ("alarm's peak", list(numbers_by_position), "^", ALARM_COLOR, 8),
    ):
        if positions:
            east_m, north_m = origin.to_metres(*np.array(positions).T)
            axes.plot(east_m, north_m, marker, color=color, mec="black", ms=size_pt, zorder=8, label=label)
    for position, numbers in numbers_by_position.items():
        east_m, north_m = origin.to_metres(*np.array([position]).T)
        text = axes.annotate(", ".join(numbers), (east_m[0], north_m[0]), (7, 5), textcoords="offset points")
        text.set(color=ALARM_COLOR, weight="bold", zorder=8, in_layout=False)
    handles = {label: handle for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    figure.legends[0].remove()
    figure.legend(handles.values(), handles.keys(), loc="outside lower center", ncols=5, frameon=False)
    return figure
