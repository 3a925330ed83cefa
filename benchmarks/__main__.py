"""Run the benchmarks: `python -m benchmarks [--write] [PATTERN ...]`, where a pattern matches `module.case`."""

import argparse
import importlib
import os
import pkgutil
import platform
import re
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from benchmarks import cases
from benchmarks.harness import Outcome
from benchmarks.manual import write_section

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
HEADER = "| Work | Oddsmith | Fastest peer | Ratio | Target | Answers differ by | |\n" + "| --- " * 7 + "|"
LIBRARIES = ["numpy", "polars", "scikit-learn", "statsmodels", "glum"]


def shown(seconds: float, rate: bool) -> str:
    if rate:
        return f"{1 / seconds:,.0f}/s"
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def row(outcome: Outcome) -> str:
    cells = [outcome.work, shown(outcome.ours, outcome.rate), "", "", "", "", outcome.note]
    if outcome.theirs is not None:
        ratio = outcome.theirs / outcome.ours
        cells[2:4] = (
            f"{outcome.peer}, {shown(outcome.theirs, outcome.rate)}",
            f"{ratio:.2f}x" if ratio < 2 else f"{ratio:.1f}x",
        )
        if outcome.target:
            cells[4] = f"{outcome.target:g}x" + (", missed" if ratio < outcome.target else "")
    if outcome.gap is not None:
        cells[5] = f"{outcome.gap:.0e}" if outcome.gap else "0"
    return f"| {' | '.join(cells)} |"


def machine() -> str:
    libraries = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    return f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {libraries}."


def run(name: str, patterns: list[str]) -> Iterator[str]:
    if not any(re.match(pattern.partition(".")[0], name) for pattern in patterns):
        return
    for case in importlib.import_module(f"benchmarks.cases.{name}").CASES:
        if any(re.match(pattern, f"{name}.{case.__name__}") for pattern in patterns):
            result = case()
            for outcome in [result] if isinstance(result, Outcome) else result:
                print(row(outcome), flush=True)
                yield row(outcome)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=[""])
    parser.add_argument("--write", action="store_true", help="put each module's table on the performance page")
    arguments = parser.parse_args()
    if arguments.write and any("." in pattern for pattern in arguments.patterns):
        parser.error("--write replaces whole tables, so it takes modules, not cases")
    for module in pkgutil.iter_modules(cases.__path__):
        if (rows := list(run(module.name, arguments.patterns))) and arguments.write:
            write_section(PAGE, module.name, "\n".join([HEADER, *rows]))
            write_section(PAGE, "machine", machine())


if __name__ == "__main__":
    main()
