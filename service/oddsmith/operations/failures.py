"""Any exception, as the error that a caller is given."""

import errno

from oddsmith.errors import OddsmithError, TooLarge, Unavailable

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def as_error(error: BaseException) -> OddsmithError:
    return known_error(error) or internal_error()


def known_error(error: BaseException) -> OddsmithError | None:
    """None for a fault of Oddsmith's own. The only files that a server writes by itself are temporary ones."""
    if isinstance(error, OddsmithError):
        return error
    if isinstance(error, OSError) and error.errno in NO_ROOM:
        detail = f"The server cannot write a temporary file: {error.strerror}. It needs more room in ODDSMITH_TEMP_DIR."
        return Unavailable("no_room", detail)
    if isinstance(error, MemoryError):
        return out_of_memory("The work needed more memory than there is.")
    return None


def out_of_memory(cause: str) -> TooLarge:
    return TooLarge("out_of_memory", f"{cause} Send fewer rows, columns or levels.")


def internal_error() -> OddsmithError:
    return OddsmithError(
        "internal_error", "Oddsmith failed through a fault of its own. The server's log has the place."
    )
