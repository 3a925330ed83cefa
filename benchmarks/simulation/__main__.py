"""Run the simulation: `python -m benchmarks.simulation [--write]`."""

import argparse
from math import isnan
from pathlib import Path

from benchmarks.manual import write_section
from benchmarks.simulation.conditions import CONDITIONS
from benchmarks.simulation.rates import cv_gap, error_rates

PAGE = Path(__file__).parents[2] / "docs" / "inference.md"
HEADER = "| Condition | Coefficient rejects | Column test rejects | Interval covers | `/cv` less fresh log loss |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=4000, help="tables for the tests and intervals")
    parser.add_argument("--cv-draws", type=int, default=200, help="tables for cross-validation")
    parser.add_argument("--write", action="store_true", help="put the table in the manual")
    arguments = parser.parse_args()
    lines = [HEADER, "| --- " * 5 + "|"]
    for condition in CONDITIONS:
        rates = error_rates(condition, arguments.draws) if condition.has_tests else [float("nan")] * 3
        gap, error = cv_gap(condition, arguments.cv_draws)
        cells = ["none given" if isnan(rate) else f"{rate:.1%}" for rate in rates]
        lines.append(f"| {condition.name} | {' | '.join(cells)} | {gap:+.4f} ± {error:.4f} |")
        print(lines[-1], flush=True)
    if arguments.write:
        write_section(PAGE, "simulation", "\n".join(lines))


if __name__ == "__main__":
    main()
