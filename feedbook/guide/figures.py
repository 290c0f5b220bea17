"""Turns the Matplotlib figures that an example drew into images for its page."""

import io
import sys
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

STYLE = Path(__file__).with_name("figures.mplstyle")

# At this width a phone shows a figure at nearly its own size, so its text stays readable.
_NARROW_INCHES = 3.5
_NARROW_PANEL_INCHES = 2.9
_NARROW_TITLE_CHARACTERS = 26
_NARROW_LABEL_CHARACTERS = 32
_TITLE_SIDES = ("left", "center")


@dataclass(frozen=True)
class Figure:
    svg: bytes
    description: str
    narrow_svg: bytes = b""
    step: int = 1  # The step of the script that began it.


def open_figure_count() -> int:
    pyplot = sys.modules.get("matplotlib.pyplot")
    return len(pyplot.get_fignums()) if pyplot else 0


def take_figures(open_before_step: Sequence[int] = ()) -> list[Figure]:
    """Render and close every open figure. The argument has a count for each step."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    if pyplot is None:
        return []
    figures = []
    for index, number in enumerate(pyplot.get_fignums()):
        figure = pyplot.figure(number)
        titles = [axes.get_title(side) for axes in figure.axes for side in _TITLE_SIDES]
        description = ". ".join(filter(None, [figure.get_suptitle(), *titles]))
        wide = _svg(figure)
        _fit_to_phone(figure)
        step = max(1, sum(count <= index for count in open_before_step))
        figures.append(Figure(wide, description, _svg(figure), step))
    pyplot.close("all")
    return figures


def _svg(figure: Any) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="svg")
    return image.getvalue()


def _fit_to_phone(figure: Any) -> None:
    """Stack charts in one column, and pictures in three."""
    panels = [axes for axes in figure.axes if axes.get_subplotspec()]
    if not panels:
        return
    are_pictures = len(panels) > 3 and all(axes.images for axes in panels)
    columns = 3 if are_pictures else 1
    rows = -(-len(panels) // columns)
    grid = figure.add_gridspec(rows, columns)
    figure.set_size_inches(_NARROW_INCHES, rows * (1.4 if are_pictures else _NARROW_PANEL_INCHES))
    if title := figure.get_suptitle():
        figure.suptitle(textwrap.fill(title, _NARROW_LABEL_CHARACTERS))
    for place, axes in enumerate(panels):
        axes.set_subplotspec(grid[place])
        if not are_pictures:
            _wrap_labels(axes)


def _wrap_labels(axes: Any) -> None:
    for side in _TITLE_SIDES:
        axes.set_title(textwrap.fill(axes.get_title(side), _NARROW_TITLE_CHARACTERS), loc=side)
    for label in (axes.xaxis.label, axes.yaxis.label):
        label.set_text(textwrap.fill(label.get_text(), _NARROW_LABEL_CHARACTERS))
    axes.tick_params(labelleft=True, labelbottom=True)  # Panels no longer share an edge.
    if legend := axes.get_legend():
        # Inside so small a chart it would cover the data.
        labels = [text.get_text() for text in legend.get_texts()]
        labels = [textwrap.fill(label, _NARROW_TITLE_CHARACTERS) for label in labels]
        axes.legend(legend.legend_handles, labels, loc="upper left", bbox_to_anchor=(0, -0.3))
        width, height = axes.figure.get_size_inches()
        axes.figure.set_size_inches(width, height + 0.3 * len(labels))
