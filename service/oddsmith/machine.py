"""How much of the machine this process may use. A container has less than the machine shows."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

CGROUPS = Path("/sys/fs/cgroup")
THREAD_VARIABLES = ("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def memory_bytes() -> int:
    """The machine's memory, or the least limit of the control groups that hold this process."""
    limits = [psutil.virtual_memory().total]
    for file in _memory_limit_files():
        with suppress(OSError, ValueError):  # no such group in this container's view, or "max"
            limits.append(int(file.read_text()))
    return min(limits)


def limit_threads(threads: int | None) -> None:
    """Size the libraries' thread pools, here and in child processes. Call it before NumPy or Polars is imported."""
    if threads is not None:
        os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))
        return
    import polars as pl

    # Polars follows a container's CPU quota, and BLAS does not.
    for name in THREAD_VARIABLES:
        os.environ.setdefault(name, str(pl.thread_pool_size()))


def _memory_limit_files() -> list[Path]:
    memberships = Path("/proc/self/cgroup")
    files = []
    for line in memberships.read_text().splitlines() if memberships.exists() else []:
        _, controllers, path = line.split(":", 2)
        group = Path(path.lstrip("/"))
        if not controllers:  # version 2
            files += [CGROUPS / each / "memory.max" for each in (group, *group.parents)]
        elif "memory" in controllers.split(","):
            files += [CGROUPS / "memory" / each / "memory.limit_in_bytes" for each in (group, *group.parents)]
    return files
