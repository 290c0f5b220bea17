"""The directive that describes a Typer application: every command, option and default."""

import inspect
import pkgutil
import re
from collections.abc import Iterator
from typing import Any

import typer
from docutils import nodes
from sphinx.util.docutils import SphinxDirective


class Commands(SphinxDirective):
    """The argument names the application, as in ``feedbook.cli:app``."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        program = self.arguments[0].partition(".")[0]
        root = typer.main.get_command(pkgutil.resolve_name(self.arguments[0]))
        markdown = "\n\n".join(_sections(root, program))
        return self.parse_text_to_nodes(markdown, allow_section_headings=True)


def _sections(command: Any, name: str) -> Iterator[str]:
    subcommands = getattr(command, "commands", {})
    if command.params or not subcommands:
        arguments = [_spelling(one) for one in command.params if _is_argument(one)]
        usage = " ".join([name, "[OPTIONS]", *arguments, *(["COMMAND"] if subcommands else [])])
        yield f"## {name}"
        yield inspect.cleandoc(command.help or "")
        yield f"```text\n{usage}\n```"
    if command.params:
        rows = [f"| `{_spelling(p)}` | {_meaning(p)} | {_default(p)} |" for p in command.params]
        yield "\n".join(["| Argument | Meaning | Default |", "|---|---|---|", *rows])
    for word, subcommand in subcommands.items():
        yield from _sections(subcommand, f"{name} {word}")


def _is_argument(parameter: Any) -> bool:
    return parameter.param_type_name == "argument"


def _spelling(parameter: Any) -> str:
    if _is_argument(parameter):
        word = parameter.name.upper() + ("..." if parameter.nargs == -1 else "")
        return word if parameter.required else f"[{word}]"
    flags = " / ".join([*parameter.opts, *parameter.secondary_opts])
    return flags if parameter.is_flag else f"{flags} {parameter.metavar or 'VALUE'}"


def _meaning(parameter: Any) -> str:
    variable = f" The variable `{parameter.envvar}` also sets it." if parameter.envvar else ""
    # As code, or Sphinx would turn the two hyphens of an option into a dash.
    return re.sub(r"--[\w-]+", r"`\g<0>`", parameter.help or "") + variable


def _default(parameter: Any) -> str:
    if parameter.required:
        return "required"
    if isinstance(parameter.show_default, str):
        return parameter.show_default
    if isinstance(parameter.default, bool):
        return "on" if parameter.default else "off"
    return "none" if parameter.default is None else f"`{parameter.default}`"
