"""Logs as one JSON object a line, with nothing in them that a user sent."""

import json
import logging
import traceback
from datetime import UTC, datetime
from typing import Any


def describe_failure(error: BaseException) -> dict[str, Any]:
    """An exception's type and stack. Its message stays out, since it may quote a cell or a password."""
    frames = traceback.extract_tb(error.__traceback__)
    return {
        "exception": type(error).__qualname__,
        "stack": [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames],
    }


class JsonFormatter(logging.Formatter):
    """Writes a record's message, and whatever was given as `extra={"fields": {...}}`."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.process,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[1]:
            line |= describe_failure(record.exc_info[1])
        return json.dumps(line)


def log_config(level: str) -> dict[str, Any]:
    """The configuration for `logging.config.dictConfig`."""
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"json": {"class": f"{__name__}.JsonFormatter"}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            "oddsmith": {"level": level.upper()},
            "uvicorn": {"level": "INFO" if level == "debug" else level.upper()},
            # Their warnings quote the database's own messages, and each such failure has a line of ours.
            "psycopg": {"level": "CRITICAL"},
            "sqlalchemy.pool": {"level": "CRITICAL"},
            # Its warnings quote bytes of the body.
            "python_multipart": {"level": "CRITICAL"},
        },
    }
