"""Temporary files that do not outlast their process for long, even after `kill -9`."""

import fcntl
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from oddsmith.errors import InvalidInput

PREFIX = "oddsmith-scratch-"


class Scratch:
    """A private folder. Its owner holds a lock on it, so an unlocked one is known to be abandoned."""

    def __init__(self, parent: Path | None = None) -> None:
        try:
            unlocked = Path(tempfile.mkdtemp(prefix="oddsmith-new-", dir=parent))
        except OSError as error:
            detail = f"Temporary files cannot be written: {error.strerror}. Set ODDSMITH_TEMP_DIR to another folder."
            raise InvalidInput("invalid_setting", detail) from None
        self._lock = os.open(unlocked, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        self.folder = unlocked.rename(unlocked.with_name(PREFIX + secrets.token_hex(8)))

    def new_path(self) -> Path:
        return self.folder / secrets.token_hex(8)

    @contextmanager
    def file(self) -> Iterator[Path]:
        """A path that is free to write, and is deleted when the block ends."""
        path = self.new_path()
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def remove_abandoned(self) -> None:
        """Delete what killed processes left beside this folder."""
        for folder in self.folder.parent.glob(f"{PREFIX}*"):
            with suppress(OSError):  # in use, gone already, or another user's
                descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(folder)
                finally:
                    os.close(descriptor)

    def close(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        os.close(self._lock)
