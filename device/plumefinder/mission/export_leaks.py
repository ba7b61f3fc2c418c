"""A result as a CSV table, with a row for each leak."""

import csv
import io
from typing import Any

from plumefinder.mission.result import Result
from plumefinder.model.wording import named_sources

RATES = [f"rate{end}_{unit}" for unit in ("g_per_s", "kg_per_h", "scfh") for end in ("", "_low", "_high")]
PLACE = ["latitude", "longitude", "east_m", "north_m", "height_m", "sigma_m"]
ELLIPSE = ["semi_major_m", "semi_minor_m", "major_axis_deg"]
HEADER = [
    "status",
    "leak",
    "located",
    *PLACE,
    *ELLIPSE,
    *RATES,
    "ruled_out_g_per_s",
    "finding",
    "warnings",
    "ruled_out_below_m",
]


def leaks_csv_text(result: Result) -> str:
    """With no leak to list, one row still says what was found."""
    state = result.state
    rows: list[dict[str, Any]] = []
    for number, source in enumerate(named_sources(state).values(), start=1):
        row = result.json_of(source)
        for unit in ("g_per_s", "kg_per_h", "scfh"):
            row[f"rate_low_{unit}"], row[f"rate_high_{unit}"] = row[f"rate_interval_{unit}"] or (None, None)
        rows.append(row | row["ellipse"] | {"leak": number})
    shared = {"status": state.status.value, "ruled_out_g_per_s": state.ruled_out_g_per_s, "finding": result.headline}
    shared["ruled_out_below_m"] = state.ruled_out_below_m
    shared["warnings"] = " ".join((*result.warnings, *state.cautions))
    file = io.StringIO()
    writer = csv.DictWriter(file, HEADER, extrasaction="ignore")
    writer.writeheader()
    for row in rows or [{}]:
        writer.writerow(
            {name: round(cell, 7) if isinstance(cell, float) else cell for name, cell in (row | shared).items()}
        )
    return file.getvalue()
