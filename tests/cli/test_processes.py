"""What only a real process shows: imports, terminals, signals and pipes."""

import os
import pty
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import pytest

from benchmarks.reliability.processes import COMMAND


def test_help_loads_nothing_heavy():
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from oddsmith.cli import main; main()"
    words = subprocess.run(
        [sys.executable, "-c", code, "train", "--help"], capture_output=True, text=True
    ).stdout.split()
    assert {"--target", "typer"} <= set(words)
    assert not {"numpy", "polars", "httpx", "rich", "sqlalchemy", "fastapi"} & set(words)


def test_a_closed_pipe_ends_quietly(run):
    run("train loans.csv -t default -n risk")
    reader, writer = os.pipe()
    os.close(reader)
    ended = subprocess.run([*COMMAND, "predict", "loans.csv", "-m", "risk"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (141, b"")


def test_ctrl_c_ends_quietly():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        command = [*COMMAND, "train", "loans.csv", "-t", "default", "--url", f"127.0.0.1:{silent.getsockname()[1]}"]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as process, silent.accept()[0]:
            process.send_signal(signal.SIGINT)
            assert (process.stderr.read(), process.wait()) == (b"", 130)


def test_no_server_has_its_own_exit_code(run, monkeypatch):
    monkeypatch.setattr("oddsmith.client.connection.FIRST_PAUSE_SECONDS", 0)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "oddsmith serve" in run(f"models --url 127.0.0.1:{closed.getsockname()[1]}", status=5).errors


@pytest.mark.parametrize(("more", "expected"), [([], "The first 10 of 1,000 rows"), (["--format", "csv"], "id,label,")])
def test_a_terminal_gets_a_bar_and_text_that_it_will_not_obey(run, folder, more, expected):
    run("train loans.csv -t default -n risk")
    (folder / "new.csv").write_text((folder / "loans.csv").read_text().replace("\n1001,", "\n\x1b]0;title\x07,"))
    screen, terminal = pty.openpty()
    command = [*COMMAND, "predict", "new.csv", "-m", "risk", "--keep", "id", *more]
    shown = b""
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        with suppress(OSError):
            while piece := os.read(screen, 65536):
                shown += piece
    os.close(screen)
    assert process.returncode == 0
    assert all(text.encode() in shown for text in ("Scoring", expected, "\\x1b]0;title\\x07"))
    assert b"\x1b]" not in shown
