"""Real `oddsmith` processes on loopback, for these checks and for the tests."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

COMMAND = [sys.executable, "-c", "from oddsmith.cli import main; main()"]
PATIENCE_SECONDS = 90


def wait_for(condition, seconds=PATIENCE_SECONDS):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still false after {seconds} s: {condition}")
        time.sleep(0.02)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def with_own_mounts(script):
    """A wrapper that runs a shell script first. What it mounts is seen by this process alone, and goes with it."""
    return ["unshare", "--map-root-user", "--mount", "sh", "-ec", f'{script}; exec "$@"', "sh"]


def environment(folder, **settings):
    """This process's variables, with only the given settings of Oddsmith, and temporary files kept in `folder`."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("ODDSMITH_")}
    given = {"temp_dir": folder, **settings}
    return inherited | {f"ODDSMITH_{name.upper()}": str(value) for name, value in given.items() if value is not None}


def run_command(folder, *arguments, wrapper=(), **settings):
    """Run `oddsmith` to its end, in `folder`."""
    env = environment(folder, **settings)
    return subprocess.run(
        [*wrapper, *COMMAND, *arguments], cwd=folder, env=env, capture_output=True, text=True, timeout=90
    )


class Process:
    """`oddsmith COMMAND`, run in `folder`, where its default SQLite file and its log are.

    A `wrapper` is a command that prepares its surroundings, and then runs its further arguments.
    """

    def __init__(self, command, folder, wrapper=(), **settings):
        self.folder = Path(folder)
        self.settings = settings
        self._log = self.folder / f"{command}-{time.monotonic_ns()}.log"
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*wrapper, *COMMAND, command],
                cwd=folder,
                env=environment(folder, **settings),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=0,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def log(self):
        return self._log.read_text()

    @property
    def log_records(self):
        return [json.loads(line) for line in self.log.splitlines()]

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def freeze_children(self):
        """Suspend the idle child processes, so that the next work hangs for as long as a test likes."""
        children = wait_for(self.descendants)
        for child in children:
            child.suspend()
        return children

    def wait_for_log(self, pattern, count=1):
        def found():
            if self.process.poll() is not None:
                raise RuntimeError(f"oddsmith ended with status {self.process.returncode}:\n{self.log}")
            matches = re.findall(pattern, self.log)
            return len(matches) >= count and matches

        return wait_for(found)

    def stop(self):
        """Shut down gracefully, and give the exit status."""
        self.process.terminate()
        return self.process.wait(PATIENCE_SECONDS)

    def kill(self):
        """`kill -9` the process and all that it started."""
        if self.process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


class Server(Process):
    """A server that is ready, on a free port unless given one. `client` sends its `api_key`, if it has one."""

    def __init__(self, folder, **settings):
        super().__init__("serve", folder, **{"port": 0, **settings})
        try:
            self.port = int(self.wait_for_log(r"running on http://[^ ]+:(\d+)")[0])
            self.wait_for_log("Application startup complete", count=settings.get("workers", 1))
        except BaseException:
            self.kill()
            raise
        self.url = f"http://127.0.0.1:{self.port}"
        headers = {"Authorization": f"Bearer {settings['api_key']}"} if settings.get("api_key") else {}
        # Plain HTTP needs no certificates, and loading them is slow.
        self.client = httpx.Client(
            base_url=self.url, headers=headers, timeout=PATIENCE_SECONDS, trust_env=False, verify=False
        )
        wait_for(self._answers)

    def __exit__(self, *_):
        self.client.close()
        self.kill()

    def metrics(self):
        """Each sample's value, by its name and then its labels' values, sorted."""
        families = text_string_to_metric_families(self.client.get("/metrics").text)
        return {(s.name, *sorted(s.labels.values())): s.value for family in families for s in family.samples}

    def _answers(self):
        with suppress(httpx.ConnectError):
            return self.client.get("/health/live")
        return None
