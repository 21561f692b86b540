"""Altair charts whose controls work with no Python behind them."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from ctr_teach.plots.outputs import publish
from ctr_teach.plots.style import BLUE, GREY, GRID, PALETTE, TRUTH, line_styles

if TYPE_CHECKING:
    from altair import Parameter, Scale, TopLevelMixin

MAX_ROWS = 20_000  # the rows travel inside the page
LABELS = {"labelFontSize": 12, "titleFontSize": 13, "titleFontWeight": "normal"}
CONFIG: dict[str, Any] = {
    "axis": {**LABELS, "gridColor": GRID, "domainColor": GREY, "tickColor": GREY},
    "header": LABELS,
    "legend": {**LABELS, "orient": "bottom", "labelLimit": 260},
    "line": {"strokeWidth": 2.5},
    "mark": {"color": BLUE},
    "range": {"category": list(PALETTE)},
    "rule": {"color": TRUTH},
    "text": {"color": TRUTH, "fontSize": 13},
    "title": {"anchor": "start", "fontSize": 14, "subtitleFontSize": 13, "offset": 10},
    "view": {"continuousWidth": 540, "continuousHeight": 280, "stroke": None},
}


def explorable(chart: TopLevelMixin, *, alt: str) -> None:
    """Show an Altair chart in the book's style. `alt` says what it shows."""
    import altair

    with altair.data_transformers.enable(max_rows=MAX_ROWS), altair.theme.enable("none"):
        spec = chart.to_dict()
    own = spec.get("config", {})
    spec["config"] = own | {part: base | own.get(part, {}) for part, base in CONFIG.items()}
    spec["description"] = alt
    # Altair writes for Vega-Lite 6 and JupyterLab draws 5: charts keep to what both know.
    spec["$schema"] = "https://vega.github.io/schema/vega-lite/v5.json"
    publish(
        "application/vnd.vegalite.v5+json", spec, "[Run this cell to explore the chart]"
    )


def slider(
    name: str, label: str, low: float, high: float, step: float, value: float
) -> Parameter:
    """A slider whose value the chart's expressions read as `name`."""
    import altair

    bind = altair.binding_range(min=low, max=high, step=step, name=f"{label} ")
    return altair.param(name=name, value=value, bind=bind)


def menu(name: str, label: str, options: Sequence[Any], value: Any = None) -> Parameter:
    """A drop-down menu whose choice the chart's expressions read as `name`."""
    import altair

    bind = altair.binding_select(options=list(options), name=f"{label} ")
    return altair.param(name=name, value=options[0] if value is None else value, bind=bind)


def colour_scale(names: Iterable[str]) -> Scale:
    """An Altair colour scale that gives each model its colour."""
    import altair

    styles = line_styles(names)
    return altair.Scale(domain=list(styles), range=[s["color"] for s in styles.values()])
