"""Commands that list, run and compare benchmarks."""

import os
from pathlib import Path
from typing import Annotated

import typer

from feedbook.bench.compare import DEFAULT_TOLERANCE
from feedbook.bench.compare import compare as compare_results
from feedbook.bench.results import Results
from feedbook.bench.runner import Settings, run_cases
from feedbook.bench.suite import Case, load_suite, select
from feedbook.cli.extras import require_docs_extra
from feedbook.guide.catalog import Guide
from feedbook.values import plural

app = typer.Typer(help="List, run and compare benchmarks.", no_args_is_help=True)
Suite = Annotated[Path | None, typer.Option(help="A suite file, in place of feedbook's own.")]


@app.command("list")
def list_cases(suite: Suite = None) -> None:
    """Print the names of the cases, and run nothing."""
    for case in _cases(suite):
        print(case.name)


@app.command()
def run(
    names: Annotated[
        list[str] | None, typer.Argument(help="Cases, or patterns like 'sort*'.")
    ] = None,
    suite: Suite = None,
    frequency: Annotated[str | None, typer.Option(help="Only cases with this frequency.")] = None,
    scale: Annotated[float, typer.Option(min=0.01, help="Multiplies the size of the data.")] = 1.0,
    repeats: Annotated[int, typer.Option(min=1, help="Timed runs of each workload.")] = 3,
    output: Annotated[Path, typer.Option(help="The results file.")] = Path("bench-results.json"),
    update: Annotated[bool, typer.Option("--update", help="Keep the file's other cases.")] = False,
    logs: Annotated[Path, typer.Option(help="The folder for each case's log.")] = Path(
        "bench-logs"
    ),
    data: Annotated[str | None, typer.Option(help="A folder or URI for generated data.")] = None,
    address: Annotated[str | None, typer.Option(help="Run on this cluster. Needs --data.")] = None,
    chaos: Annotated[bool, typer.Option("--chaos", help="Let chaos kill on that cluster.")] = False,
) -> None:
    """Run cases and store their results. The exit code is 1 if any fails."""
    cases, results = select(_cases(suite), names or [], frequency), Results.begin(scale)
    if suite is None:
        require_docs_extra()
        if address and not data:
            raise ValueError("--address needs --data, a place that all of its nodes can reach.")
        if data and "?" in data:
            raise ValueError("Ray cannot take options in --data. Set AWS_ENDPOINT_URL instead.")
    if output.exists():
        earlier = Results.read(output)  # Anything else is not ours to replace.
        if update:
            results.keep_from(earlier)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "feedbook")
    data = data if data and "://" in data else os.path.abspath(data or cache)
    failed = []
    for result in run_cases(cases, Settings(logs, data, scale, repeats, address, chaos)):
        print(result, flush=True)
        results.put(result)
        results.write(output)
        failed += [result.name] * result.failed
    print(
        f"{plural(len(cases), 'case')}, {len(failed)} failed. The results are in {output}",
        *failed,
        sep="\n",
    )
    raise typer.Exit(bool(failed))


@app.command()
def compare(
    before: Path,
    after: Path,
    tolerance: Annotated[
        float, typer.Option(min=0, help="The share that is always noise.")
    ] = DEFAULT_TOLERANCE,
) -> None:
    """Show what changed beyond the noise. The exit code is 1 if anything got worse."""
    findings = compare_results(Results.read(before), Results.read(after), tolerance)
    regressions = sum(finding.is_regression for finding in findings)
    print(*findings, plural(regressions, "regression"), sep="\n")
    raise typer.Exit(bool(regressions))


def _cases(suite: Path | None) -> list[Case]:
    return load_suite(suite or Guide.find().root / "doc_code" / "benchmarks" / "suite.yaml")
