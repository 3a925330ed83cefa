"""Temporary files that do not outlast their process for long, even after `kill -9`."""

import fcntl
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Self

import msgspec

from oddsmith.errors import InvalidInput

PREFIX = "oddsmith-scratch-"
IN_MEMORY_BYTES = 1024**2
"""The size past which a table, an answer or a model is kept in a file."""


class Blob(msgspec.Struct):
    """Bytes, or the path of a file that has them."""

    data: bytes = b""
    path: str | None = None

    @classmethod
    def of(cls, content: bytes | Path) -> Self:
        return cls(path=str(content)) if isinstance(content, Path) else cls(content)

    @property
    def content(self) -> bytes | Path:
        return Path(self.path) if self.path else self.data

    def read(self) -> bytes:
        return Path(self.path).read_bytes() if self.path else self.data

    def detach(self) -> bytes | BinaryIO:
        """The content in a form that outlasts its workspace: an open file stays readable after it is deleted."""
        return Path(self.path).open("rb") if self.path else self.data


class Workspace:
    """The files of one piece of work. Its folder is made only when one is needed, so small work needs no disk."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.is_used = False
        """Whether this process has made a file here."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def new_path(self) -> Path:
        self.is_used = True
        self.folder.mkdir(exist_ok=True)
        return self.folder / secrets.token_hex(8)

    def keep(self, *parts: bytes) -> Blob:
        """The parts end to end, in a file if they are large."""
        if sum(map(len, parts)) <= IN_MEMORY_BYTES:
            return Blob(b"".join(parts))
        return Blob.of(self.write(parts))

    def write(self, parts: Iterable[bytes]) -> Path:
        path = self.new_path()
        with path.open("wb") as file:
            file.writelines(parts)
        return path

    def close(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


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

    def workspace(self) -> Workspace:
        return Workspace(self.folder / secrets.token_hex(8))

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
