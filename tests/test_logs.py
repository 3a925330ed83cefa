import json
import logging
import sys

from oddsmith.logs import JsonFormatter


def test_an_exception_is_logged_without_its_message():
    cell = "private cell"
    try:
        float(cell)
    except ValueError:
        record = logging.LogRecord("oddsmith", logging.ERROR, "", 0, "Two\nlines", None, sys.exc_info())
    line = JsonFormatter().format(record)
    assert cell not in line
    assert "\n" not in line
    assert json.loads(line)["exception"] == "ValueError"
    assert "test_logs.py" in json.loads(line)["stack"][0]
