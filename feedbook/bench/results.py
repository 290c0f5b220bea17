"""The versioned JSON file that holds the results of a run."""

import datetime
import json
import platform
import re
import statistics
from dataclasses import asdict, dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

import psutil

from feedbook.values import format_bytes

FORMAT_VERSION = 1


@dataclass
class Measurement:
    name: str
    seconds: list[float]  # One for each repeat.
    median_s: float
    rows: int | None
    rows_per_s: float | None
    peak_memory_bytes: int
    notes: dict[str, Any]

    @classmethod
    def of(
        cls, name: str, seconds: list[float], rows: int | None, peak: int, notes: dict[str, Any]
    ) -> "Measurement":
        seconds = [max(round(one, 4), 1e-4) for one in seconds]
        median = statistics.median(seconds)
        return cls(name, seconds, median, rows, rows and round(rows / median, 1), peak, notes)

    def __str__(self) -> str:
        rate = f", {self.rows_per_s:,.0f} rows/s" if self.rows_per_s else ""
        return (
            f"{self.name}: {self.median_s:.2f} s{rate}, peak {format_bytes(self.peak_memory_bytes)}"
        )


@dataclass
class CaseResult:
    name: str
    status: str = "failed"  # Or "passed", "timeout" or "skipped".
    stable: bool = True
    cluster: str = ""
    error: str | None = None
    wall_s: float = 0.0
    spilled_bytes: int = 0
    measurements: list[Measurement] = field(default_factory=list)

    @property
    def failed(self) -> bool:
        return self.status in ("failed", "timeout")

    def __str__(self) -> str:
        head = f"{self.status}: {self.error}" if self.error else f"{self.status} in {self.wall_s} s"
        return "\n".join(f"    {line}" for line in [head, *self.measurements])


@dataclass
class Results:
    date: str
    scale: float
    hardware: dict[str, Any]
    versions: dict[str, str]
    cases: list[CaseResult]

    @classmethod
    def begin(cls, scale: float) -> "Results":
        model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        hardware = {
            "cpu": model[1] if model else platform.machine(),
            "cores": len(psutil.Process().cpu_affinity() or ()),
            "memory_gib": round(psutil.virtual_memory().total / 2**30),
        }
        versions = {
            name: metadata.version(name) for name in ("feedbook", "ray", "pyarrow", "numpy")
        }
        versions["python"] = platform.python_version()
        return cls(datetime.date.today().isoformat(), scale, hardware, versions, [])

    @classmethod
    def read(cls, path: Path) -> "Results":
        try:
            fields = json.loads(path.read_bytes())
            if (version := fields.pop("format_version")) != FORMAT_VERSION:
                raise ValueError(f"its format version is {version}. Upgrade feedbook")
            for case in fields["cases"]:
                case["measurements"] = [Measurement(**one) for one in case["measurements"]]
            return cls(**fields | {"cases": [CaseResult(**case) for case in fields["cases"]]})
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"Cannot read {path} as benchmark results: {cause}.") from None

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_name(f"{path.name}.part")
        fields = {"format_version": FORMAT_VERSION, **asdict(self)}
        unfinished.write_text(json.dumps(fields, indent=1) + "\n")
        unfinished.replace(path)

    def keep_from(self, earlier: "Results") -> None:
        if differing := self.differences(earlier):
            raise ValueError(f"These results cannot be added to the earlier ones: {differing[0]}.")
        self.cases = earlier.cases

    def put(self, result: CaseResult) -> None:
        self.cases = list(
            ({case.name: case for case in self.cases} | {result.name: result}).values()
        )

    def differences(self, earlier: "Results") -> list[str]:
        def facts(results: Results) -> dict[str, Any]:
            return {"scale": results.scale, **results.hardware, **results.versions}

        before, now = facts(earlier), facts(self)
        return [f"{k} was {before.get(k)} and is {v}" for k, v in now.items() if before.get(k) != v]
