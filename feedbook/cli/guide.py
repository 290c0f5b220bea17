"""Commands that build, check and copy from the guide."""

from pathlib import Path
from typing import Annotated

import typer

from feedbook.cli.extras import require_docs_extra
from feedbook.guide.batch import record_all
from feedbook.guide.catalog import Guide, GuideError
from feedbook.guide.models import fetch_models
from feedbook.guide.runner import DEFAULT_TIMEOUT_S, Runner

app = typer.Typer(
    help="The handbook for feeding models with Ray Data, in which every example runs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Selection = Annotated[str | None, typer.Argument(help="A page, or one chapter/example.")]
Timeout = Annotated[
    float, typer.Option(min=1, envvar="FEEDBOOK_TIMEOUT", help="Seconds that an example may take.")
]


@app.command()
def build(
    directory: Annotated[Path, typer.Argument(help="Where the site goes.")],
    page: Annotated[str | None, typer.Option(help="Run only this page's examples.")] = None,
    timeout: Timeout = DEFAULT_TIMEOUT_S,
) -> None:
    """Run the examples and build the site from what they print and draw."""
    require_docs_extra()
    from feedbook.guide.site import build_site

    build_site(Guide.find(), directory, page, timeout)
    print(f"The site is at {directory / 'index.html'}")


@app.command()
def check(
    page: Selection = None,
    timeout: Timeout = DEFAULT_TIMEOUT_S,
    list_only: Annotated[bool, typer.Option("--list", help="Name the tests, run none.")] = False,
    site: Annotated[
        Path | None, typer.Option(help="Then build the site here from that run.")
    ] = None,
) -> None:
    """Test whether the guide's claims hold on the installed Ray."""
    require_docs_extra()
    from feedbook.guide.check import check
    from feedbook.guide.site import build_site

    guide, runner = Guide.find(), Runner(timeout)
    if code := check(guide, page, runner, list_only):
        raise typer.Exit(code)
    if site:
        build_site(guide, site, None, timeout, runner.outcomes)


@app.command()
def record(page: Selection = None, timeout: Timeout = DEFAULT_TIMEOUT_S) -> None:
    """Run examples and store what they print as their expected output."""
    require_docs_extra()
    record_all(Guide.find().select(page), timeout)


@app.command()
def fetch() -> None:
    """Download the pretrained model now, so that nothing later needs the network."""
    require_docs_extra()
    fetch_models(Guide.find().examples)


@app.command()
def examples() -> None:
    """List the examples."""
    found = {example.name: example.summary for example in Guide.find().examples}
    width = max(map(len, found), default=0)
    for name, summary in found.items():
        print(f"{name:{width}}  {summary}")


@app.command()
def copy(
    name: Annotated[str, typer.Argument(help="A name from `feedbook examples`.")],
    directory: Annotated[Path, typer.Argument(help="Where the script goes.")] = Path(),
) -> None:
    """Copy an example's script, without replacing any file."""
    example = Guide.find().example(name)
    target = directory / example.script.name
    if target.exists():
        raise GuideError(f"{target} already exists. Remove it or name another folder.")
    directory.mkdir(parents=True, exist_ok=True)
    target.write_bytes(example.script.read_bytes())
    print(target)
