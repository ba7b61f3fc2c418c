"""One HTML page that needs no other file and no network."""

import base64
import io
import warnings
from collections.abc import Callable

from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure

from plumefinder.mission.figures import map_figure, series_figure, wind_figure
from plumefinder.mission.hit_figures import hit_figures
from plumefinder.mission.result import Result

DrawFigure = Callable[[Result], Figure]


def report_html(
    result: Result | None, template: str = "report.html", draw_map: DrawFigure = map_figure, **values: object
) -> str:
    """Another template extends report.html, and may have no result to show."""
    page = Environment(loader=PackageLoader("plumefinder", "mission"), autoescape=True).get_template(template)
    return page.render(result=result, **(_pictures(result, draw_map) if result else {}), **values)


def _pictures(result: Result, draw_map: DrawFigure) -> dict[str, object]:
    more = hit_figures(result, result.hit_findings) if result.hit_findings else []
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # A unit's name may be in any script.
        return {
            "map": data_url(draw_map(result)),
            "series": data_url(series_figure(result)),
            "wind": data_url(wind_figure(result)),
            "more": [(title, caption, data_url(figure)) for title, caption, figure in more],
        }


def data_url(figure: Figure) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=130, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
