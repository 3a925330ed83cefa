"""python -m benchmarks.reliability [CHECK ...] [--database sqlite|postgres]

Prints each check's figures, and stops at the first broken promise. `latency` needs a quiet machine.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.reliability.crashes import check_crashes
from benchmarks.reliability.fuzzing import check_fuzzing
from benchmarks.reliability.load import check_latency, check_memory
from benchmarks.reliability.outage import check_outage
from benchmarks.reliability.postgres import Postgres, find_programs
from benchmarks.reliability.versions import check_versions

CHECKS = {
    "versions": check_versions,
    "crashes": check_crashes,
    "outage": check_outage,
    "fuzzing": check_fuzzing,
    "latency": check_latency,
    "memory": check_memory,
}


def run(name, database, folder):
    if database == "sqlite":
        return CHECKS[name](folder, f"sqlite:///{folder}/oddsmith.db")
    with Postgres(find_programs() or sys.exit("Install Postgres, or pass --database sqlite.")) as postgres:
        return CHECKS[name](folder, postgres if name == "outage" else postgres.url)


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("checks", nargs="*", default=list(CHECKS), help=", ".join(CHECKS))
    parser.add_argument("--database", choices=["sqlite", "postgres"])
    arguments = parser.parse_args()
    if unknown := set(arguments.checks) - CHECKS.keys():
        parser.error(f"no such check: {', '.join(unknown)}")
    for name in arguments.checks:
        for database in [arguments.database] if arguments.database else ["sqlite", "postgres"]:
            if (name, database) != ("outage", "sqlite"):
                with tempfile.TemporaryDirectory() as folder:
                    figures = run(name, database, Path(folder))
                print(
                    f"{name} on {database}:", ", ".join(f"{key} {value}" for key, value in figures.items()), flush=True
                )


main()
