"""Commands that build, check and copy from the guide."""

from importlib import metadata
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
    context_settings={"help_option_names": ["-h", "--help"]},
)

Selection = Annotated[
    str | None,
    typer.Argument(
        help="A page such as memory, or an example such as memory/spill.", show_default="everything"
    ),
]
Timeout = Annotated[
    float,
    typer.Option(
        min=1, envvar="FEEDBOOK_TIMEOUT", metavar="SECONDS", help="How long an example may take."
    ),
]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"feedbook {metadata.version('feedbook')} (Ray {metadata.version('ray')})")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, help="Print feedbook's and Ray's versions."
        ),
    ] = False,
) -> None:
    pass


@app.command()
def build(
    directory: Annotated[
        Path, typer.Argument(help="A new or empty folder, or one with only an earlier site.")
    ],
    page: Annotated[
        str | None,
        typer.Option(
            "--page",
            metavar="NAME",
            help="Run only this page's examples.",
            show_default="every page",
        ),
    ] = None,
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
        Path | None, typer.Option(metavar="DIR", help="Then build the site here from that run.")
    ] = None,
    repeat: Annotated[
        int,
        typer.Option(
            min=1, metavar="N", help="Run it all N times, and count each example's passes."
        ),
    ] = 1,
) -> None:
    """Test whether the guide's claims hold on the installed Ray."""
    require_docs_extra()
    from feedbook.guide.check import check
    from feedbook.guide.site import build_site
    from feedbook.guide.site_folder import check_site_folder

    if site:
        check_site_folder(site)
    guide, runner = Guide.find(), Runner(timeout)
    if code := check(guide, page, runner, list_only, repeat):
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
    destination: Annotated[
        Path, typer.Argument(help="A file that ends in .py, or a folder.")
    ] = Path(),
) -> None:
    """Copy an example's script, without replacing any file."""
    example = Guide.find().example(name)
    names_a_file = destination.is_file() or (
        destination.suffix.lower() == ".py" and not destination.is_dir()
    )
    target = destination if names_a_file else destination / example.script.name
    if target.exists() or target.is_symlink():
        raise GuideError(f"{target} already exists. Remove it or give another name.")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(example.script.read_bytes())
    print(target)
