import ast
import json
import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import yaml

from benchmarks.reliability.processes import with_own_mounts
from benchmarks.reliability.synthetic import problem
from oddsmith.machine import THREAD_VARIABLES

ROOT = Path(__file__).parents[2]
LIMITS = """
import json, sys
from oddsmith import machine
machine.limit_threads(json.loads(sys.argv[1]))
from oddsmith.stats.threads import thread_count
import threadpoolctl
print(json.dumps([thread_count(), threadpoolctl.threadpool_info()[0]["num_threads"], machine.memory_bytes()]))
"""
# What a container with one core and a gigabyte sees, under either version of control groups.
CONTAINER = """
mount -t tmpfs tmpfs /sys/fs/cgroup; cd /sys/fs/cgroup; mkdir cpu memory
own=$(sed -n 's/^0:://p' /proc/self/cgroup); mkdir -p ".$own"; touch ".$own/cgroup.controllers"
echo 100000 100000 > ".$own/cpu.max"; echo 1000000000 > memory.max
echo 100000 | tee cpu/cpu.cfs_quota_us > cpu/cpu.cfs_period_us; echo 1000000000 > memory/memory.limit_in_bytes; cd /
""".strip()


def limits(threads, wrapper=()):
    env = {name: value for name, value in os.environ.items() if name not in THREAD_VARIABLES}
    command = [*wrapper, sys.executable, "-c", LIMITS, json.dumps(threads)]
    return json.loads(subprocess.run(command, env=env, check=True, capture_output=True).stdout)


@pytest.mark.usefixtures("own_mounts")
def test_threads_and_memory_follow_a_container():
    assert limits(None, with_own_mounts(CONTAINER)) == [1, 1, 10**9]


def test_the_setting_gives_the_number_of_threads():
    assert limits(1)[:2] == [1, 1]


def test_a_pod_answers_probes_by_address_and_gives_its_children_its_threads(start_server):
    server = start_server(allowed_hosts="odds.example", threads=1)
    by_address = {"Host": "10.244.0.5:8000"}
    for path in ("/health/live", "/health/ready", "/v2/health/live", "/v2/health/ready"):
        assert server.client.get(path, headers=by_address).status_code == 200
    assert problem(server.client.get("/models", headers=by_address)) == (403, "foreign_host")
    [child] = server.descendants()
    assert {child.environ()[name] for name in THREAD_VARIABLES} == {"1"}


def test_compose_passes_on_the_env_file_but_for_what_the_containers_need_fixed():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    for service in (services["api"], services["worker"]):
        assert service["env_file"] == ".env"
        assert service["environment"].keys() >= {"ODDSMITH_DATABASE_URL", "ODDSMITH_HOST", "ODDSMITH_PORT"}


def imported_names():
    for path in (*(ROOT / "service").rglob("*.py"), *(ROOT / "migrations").rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (each.name for each in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{each.name}" for each in node.names)


def test_every_library_that_is_imported_is_declared_and_used_by_its_public_names():
    def normal(name):
        return name.lower().replace("_", "-")

    required = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    declared = {normal(re.match(r"[\w-]+", each)[0]) for each in required}
    # A pandas frame is only ever passed in by a caller who has pandas.
    foreign = {
        name for name in imported_names() if name.split(".")[0] not in {*sys.stdlib_module_names, "oddsmith", "pandas"}
    }
    owners = packages_distributions()
    assert {name for name in foreign if declared.isdisjoint(map(normal, owners[name.split(".")[0]]))} == set()
    assert {name for name in foreign if "._" in name or "mmap_dict" in name} == set()
