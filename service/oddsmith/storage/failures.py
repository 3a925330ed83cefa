"""What a caller is told when the database fails."""

from oddsmith.errors import OddsmithError, Unavailable


def database_unavailable(reason: str = "") -> Unavailable:
    state = f"is not available: {reason}" if reason else "is not available"
    return Unavailable("database_unavailable", f"The database {state}. Try again shortly.")


def database_error(reason: str) -> OddsmithError:
    detail = f"The database refused a statement ({reason}). Check its log, and the rights of Oddsmith's role."
    return OddsmithError("database_error", detail)


def database_full() -> Unavailable:
    detail = "The database's disk is full. Delete datasets, models or reports, or give the disk more room."
    return Unavailable("database_full", detail)
