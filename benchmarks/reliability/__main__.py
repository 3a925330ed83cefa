"""python -m benchmarks.reliability [CHECK ...] [--database sqlite|postgres]

Prints each check's figures, and stops at the first broken promise. `latency` and `expansion` need a quiet machine.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.reliability.crashes import check_crashes
from benchmarks.reliability.disks import check_full_database_disk, check_full_temporary_folder
from benchmarks.reliability.expansion import check_expansion
from benchmarks.reliability.fuzzing import check_fuzzing
from benchmarks.reliability.hangs import check_hang
from benchmarks.reliability.job_faults import check_paused_worker, check_unstorable_job
from benchmarks.reliability.load import check_latency, check_memory
from benchmarks.reliability.outage import check_outage
from benchmarks.reliability.postgres import Postgres, find_programs
from benchmarks.reliability.restores import check_restore
from benchmarks.reliability.uploads import check_slow_uploads
from benchmarks.reliability.versions import check_versions

CHECKS = {
    "versions": check_versions,
    "crashes": check_crashes,
    "outage": check_outage,
    "hang": check_hang,
    "restore": check_restore,
    "unstorable-job": check_unstorable_job,
    "paused-worker": check_paused_worker,
    "full-temp": check_full_temporary_folder,
    "full-database": check_full_database_disk,
    "slow-uploads": check_slow_uploads,
    "expansion": check_expansion,
    "fuzzing": check_fuzzing,
    "latency": check_latency,
    "memory": check_memory,
}
NOT_APPLICABLE = {("outage", "sqlite"), ("full-database", "postgres")}


def run(name, database, folder):
    if database == "sqlite":
        return CHECKS[name](folder, f"sqlite:///{folder}/oddsmith.db")
    with Postgres(find_programs() or sys.exit("Install Postgres, or pass --database sqlite.")) as postgres:
        return CHECKS[name](folder, postgres if name == "outage" else postgres.url)


def _describe(figures):
    """Figures on one line, or each group of them on a line of its own."""
    if all(isinstance(value, dict) for value in figures.values()):
        return "".join(f"\n  {key}: {_describe(group)}" for key, group in figures.items())
    return ", ".join(f"{key} {value}" for key, value in figures.items())


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("checks", nargs="*", default=list(CHECKS), help=", ".join(CHECKS))
    parser.add_argument("--database", choices=["sqlite", "postgres"])
    arguments = parser.parse_args()
    if unknown := set(arguments.checks) - CHECKS.keys():
        parser.error(f"no such check: {', '.join(unknown)}")
    for name in arguments.checks:
        for database in [arguments.database] if arguments.database else ["sqlite", "postgres"]:
            if (name, database) not in NOT_APPLICABLE:
                with tempfile.TemporaryDirectory() as folder:
                    figures = run(name, database, Path(folder))
                print(f"{name} on {database}:", _describe(figures), flush=True)


main()
