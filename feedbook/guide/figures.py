"""Turns the Matplotlib figures that an example drew into images for its page."""

import io
import sys
from dataclasses import dataclass
from pathlib import Path

STYLE = Path(__file__).with_name("figures.mplstyle")


@dataclass(frozen=True)
class Figure:
    svg: bytes
    description: str


def take_figures() -> list[Figure]:
    """Render and close every open figure."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    if pyplot is None:
        return []
    figures = []
    for number in pyplot.get_fignums():
        figure, image = pyplot.figure(number), io.BytesIO()
        figure.savefig(image, format="svg")
        titles = (axes.get_title(side) for axes in figure.axes for side in ("left", "center"))
        figures.append(Figure(image.getvalue(), ". ".join(filter(None, titles))))
    pyplot.close("all")
    return figures
