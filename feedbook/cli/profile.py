"""The command that profiles a script."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from feedbook.cluster import NO_TELEMETRY

# Options after the script's name are the script's own.
SETTINGS = {"allow_interspersed_args": False, "ignore_unknown_options": False}


def profile(
    script: Annotated[str, typer.Argument(help="A Python file, which needs no change.")],
    args: Annotated[list[str] | None, typer.Argument(help="The script's own arguments.")] = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also save the report as a web page.")
    ] = None,
    json_file: Annotated[
        Path | None, typer.Option("--json", metavar="FILE", help="Also save the report as JSON.")
    ] = None,
    stall: Annotated[
        float,
        typer.Option(
            min=1, metavar="SECONDS", help="Say what waits for what after so long without progress."
        ),
    ] = 30,
) -> None:
    """Run a script, and report what slows its datasets and loaders on standard error.

    The script's output and exit code stay as they are.
    """
    if not Path(script).is_file():
        raise ValueError(f"There is no script {script}.")
    for target in filter(None, (html, json_file)):
        if target.is_dir() or (target.exists() and target.samefile(script)):
            raise ValueError(f"The report cannot replace {target}. Name another file.")
        target.parent.mkdir(parents=True, exist_ok=True)
    # Absolute, because the script may change its folder.
    files = {
        name: file and str(file.resolve()) for name, file in [("html", html), ("json", json_file)]
    }
    options = json.dumps({"stall_s": stall, **files})
    # A new interpreter, so that the script is the first to import NumPy and Ray.
    command = [sys.executable, "-P", "-m", "feedbook.profiling.script", options, script]
    os.execve(sys.executable, [*command, *(args or [])], NO_TELEMETRY | dict(os.environ))
