"""Starting the server's processes."""

import gc
import multiprocessing
import os
import signal
import sys
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from threading import Thread

import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from oddsmith.errors import InvalidInput
from oddsmith.logs import log_config
from oddsmith.operations.keys import has_valid_key
from oddsmith.operations.scratch import Scratch
from oddsmith.settings import Settings, is_loopback
from oddsmith.storage.migrating import open_configured

# A thread that is parsing gives the event loop its turn this often. Python's default of 5 ms shows in latency.
SWITCH_SECONDS = 0.0003
# Workers write their metrics ten times a second, which need not reach a disk.
MEMORY_FOLDER = Path("/dev/shm")


def serve(settings: Settings) -> None:
    """Serve until SIGINT or SIGTERM."""
    with closing(Scratch(MEMORY_FOLDER if os.access(MEMORY_FOLDER, os.W_OK) else settings.temp_dir)) as shared:
        shared.remove_abandoned()
        config = uvicorn.Config(
            partial(_start_worker, settings, shared.folder if settings.workers > 1 else None),
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            log_config=log_config(settings.log_level),
            access_log=False,
            proxy_headers=False,
            server_header=False,
            ws="none",
            lifespan="on",
            timeout_keep_alive=75,  # longer than load balancers keep a connection idle
            timeout_graceful_shutdown=settings.shutdown_seconds,
            timeout_worker_healthcheck=60,
        )
        _prepare_database(settings)
        # Uvicorn raises the signal again once it has shut down, which would skip the cleaning up.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            if settings.workers == 1:
                uvicorn.Server(config).run()
            else:
                Multiprocess(config, [config.bind_socket()]).run()


def _prepare_database(settings: Settings) -> None:
    """Migrate, and find what is wrong with the settings while that can still be said in one line."""
    with closing(open_configured(settings)) as database:
        if not (is_loopback(settings.host) or settings.api_key or has_valid_key(database)):
            raise InvalidInput(
                "key_needed_to_serve",
                f"Other machines can reach {settings.host}, so the server needs a key. Make one with "
                "`oddsmith keys create --scope admin`, or set ODDSMITH_API_KEY to a long random text.",
            )


def _start_worker(settings: Settings, metrics_folder: Path | None) -> ASGIApp:
    # What start-up makes lives for good. Collecting among it slows the start, and later pauses requests.
    gc.disable()
    from oddsmith.api.app import create_app  # slow, and of no use to the process that only supervises

    app = create_app(settings, metrics_folder)
    gc.freeze()
    gc.enable()
    sys.setswitchinterval(SWITCH_SECONDS)
    if supervisor := multiprocessing.parent_process():
        Thread(target=_stop_after, args=(supervisor,), daemon=True).start()
    return app


def _stop_after(supervisor: multiprocessing.process.BaseProcess) -> None:
    """A worker that outlived a killed supervisor would hold the port against the next start."""
    supervisor.join()
    os.kill(os.getpid(), signal.SIGTERM)
