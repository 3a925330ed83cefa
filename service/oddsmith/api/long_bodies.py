"""Parsing long bodies and long options, as tasks for a child process.

The options are validated here too, since listing the faults of many values takes hundreds of times their size. So the
server parses only options that are known to be good.
"""

import json
from pkgutil import resolve_name
from typing import Any

from oddsmith.api.fields import merge_options, options_from
from oddsmith.limits import Limits
from oddsmith.operations.tasks import Outcome, Task
from oddsmith.progress import Progress
from oddsmith.schemas import Options
from oddsmith.tables import split_json
from oddsmith.tables.formats.payload import all_bytes


def split_body(task: Task, _progress: Progress) -> Outcome:
    """Split a JSON request into its table, if it has one, and its options, which are the value."""
    options, table = split_json(task.content.read(), Limits(**task.limits))
    checked = _checked(task, options)
    return Outcome(body=task.workspace.keep(all_bytes(table.content) if table else b""), value=checked)


def read_fields(task: Task, _progress: Progress) -> Outcome:
    """The value is the options in a form's fields."""
    return Outcome(value=_checked(task, options_from(task.options["fields"], _schema(task))))


def _schema(task: Task) -> type[Options]:
    return resolve_name(task.options["schema"])


def _checked(task: Task, options: dict[str, Any]) -> str:
    _schema(task).parse(merge_options(json.loads(task.options["query"]), options))
    return json.dumps(options)
