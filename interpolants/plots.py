"""Figures. Each function draws on the Axes that it is given, and returns it."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .verify import Check, Panel, Result

__all__ = ["claim_figure", "panel"]

_MARKERS = "osD^vP"
# An error of exactly 0 has no place on a logarithmic axis, so it is drawn here.
_FLOOR = 1e-17


def panel(data: Panel, ax: Axes | None = None) -> Axes:
    """Draw the series that a claim measured. Theory is dashed, in its measurement's colour."""
    ax = _axes(ax)
    groups = [s.group or s.label for s in data.series if s.style != "theory"]
    numbers = {group: i for i, group in enumerate(dict.fromkeys(groups))}
    for series in data.series:
        i = numbers.get(series.group or series.label)
        ax.plot(
            series.x,
            series.y,
            label=series.label or None,
            color="black" if i is None else f"C{i}",
            linestyle={"line": "-", "points": "", "theory": "--"}[series.style],
            linewidth=1.2 if series.style == "theory" else 1.8,
            marker="" if series.style == "theory" or i is None else _MARKERS[i % len(_MARKERS)],
            markersize=4.5,
        )
    ax.set(title=data.title, xlabel=data.xlabel, ylabel=data.ylabel)
    ax.set(**{f"{axis}scale": "log" for axis in data.log})
    ax.legend(fontsize="small")
    return ax


def claim_figure(result: Result) -> Figure:
    """A figure of one claim: its series, or if it has none its errors beside their tolerances."""
    count = max(len(result.panels), 1)
    width = max(5.2 * count, 7.5)
    figure = Figure(figsize=(width, 4.8), layout="constrained")
    axes = figure.subplots(1, count, squeeze=False)[0]
    for data, ax in zip(result.panels, axes, strict=False):
        panel(data, ax)
    if not result.panels:
        _errors(result.checks, axes[0])
    verdict = "holds" if result.passed else "FAILS"
    statement = textwrap.fill(result.statement, int(12 * width))
    figure.suptitle(f"{result.name} ({result.kind}): {verdict}\n{statement}", fontsize="medium")
    return figure


def _errors(checks: list[Check], ax: Axes) -> None:
    rows = np.arange(len(checks))
    ax.plot([max(check.measured, _FLOOR) for check in checks], rows, "o", label="measured")
    ax.plot([check.tolerance for check in checks], rows, "k|", markersize=14, label="tolerance")
    ax.set_yticks(rows, [check.setting for check in checks])
    ax.set(xscale="log", xlabel=f"relative error (0 is drawn at {_FLOOR:g})")
    ax.invert_yaxis()
    ax.legend(fontsize="small", loc="lower center", bbox_to_anchor=(0.5, 1.0), ncols=2)


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]
