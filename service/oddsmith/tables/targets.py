"""The label column: its classes in training, and matching them later."""

from collections.abc import Sequence

import numpy as np

from oddsmith.errors import InvalidInput, Place
from oddsmith.schemas import Label, label_text
from oddsmith.tables.columns import UNSEEN, Codes
from oddsmith.tables.levels import reordered
from oddsmith.tables.options import ColumnOptions
from oddsmith.tables.table import Table, empty_table, quote, tidy
from oddsmith.tables.types.categories import Levels, infer_levels, not_among, parse_levels
from oddsmith.tables.types.cells import Fault, RawColumn
from oddsmith.tables.types.labels import Encoded, LabelIndex
from oddsmith.tables.types.missing import MISSING_MARKERS
from oddsmith.tables.types.numerals import looks_like_number
from oddsmith.tables.types.text import number_in

_FEW_CELLS = 4


def read_target(table: Table, name: str, options: ColumnOptions | None = None) -> Levels:
    """The classes and each row's code, once it is clear that the column can be classified."""
    options = options or ColumnOptions()
    column = RawColumn(table, name, options.missing_values)
    name = column.name
    if not table.rows:
        raise empty_table()
    is_declared = options.type == "category"
    target = infer_levels(column, options, keep_na=is_declared)
    classes = target.labels
    subject, places = f"The target {quote(name)}", [Place(column=name)]
    if len(classes) < 2:
        has = f"has only one class, {quote(label_text(classes[0]))}" if classes else "is empty"
        raise InvalidInput("one_class", f"{subject} {has}. A classifier needs rows of at least two classes.", places)
    if len(classes) > 2 and not (is_declared or options.levels):
        declare = column.setting('"type": "category"')
        encoded = Encoded(classes, target.codes)
        _refuse_second_header(column, encoded)
        _refuse_stray_text(column, encoded, declare)
        _refuse_missing_markers(column, encoded, declare)
        if _looks_continuous(classes, table.rows, table.limits.max_classes):
            raise InvalidInput(
                "continuous_target",
                f"{subject} looks continuous: it has {len(classes):,} distinct numbers. Oddsmith predicts classes, so "
                f"cut it into bands or choose another column. If each number is a class, set {declare}.",
                places,
            )
    if len(classes) > table.limits.max_classes:
        raise InvalidInput(
            "too_many_classes",
            f"{subject} has {len(classes):,} classes, and the limit is {table.limits.max_classes:,}. "
            "Choose another column, merge classes, or raise the setting max_classes.",
            places,
        )
    return target


def with_reference(target: Levels, reference: Label) -> Levels:
    """The same target with this class first, which makes it the one that the others are compared with."""
    first = find_label(reference, target.labels, "reference")
    labels = [target.labels[first], *target.labels[:first], *target.labels[first + 1 :]]
    return target._replace(labels=labels, codes=reordered(target.codes, target.labels, labels))


def _refuse_second_header(column: RawColumn, target: Encoded) -> None:
    """Files joined end to end repeat their header, which must not become a class."""
    if column.name not in target.cells:
        return
    rows = target.rows_where([label == column.name for label in target.cells])
    first = int(rows.argmax())
    if all(tidy(str(cells.series[first])) == name for name, cells in column.table.columns.items() if name):
        column.refuse(Fault(rows, "repeats the header", "Remove that row."))


def _refuse_stray_text(column: RawColumn, target: Encoded, declare: str) -> None:
    """A slip among numeric labels must not become a class."""
    if not isinstance(target.cells[0], str):
        return
    texts = [str(label) for label in target.cells]
    stray = target.rows_where([number_in(text) is None and text.lower() not in MISSING_MARKERS for text in texts])
    if 0 < np.count_nonzero(stray) <= min(_FEW_CELLS, column.table.rows / 5):
        remedy = f"Correct it, list it in `missing_values`, or set {declare} if it is a class."
        column.refuse(Fault(stray, "is not a number, as the other labels are", remedy))


def _refuse_missing_markers(column: RawColumn, target: Encoded, declare: str) -> None:
    """An unknown label written as `?` would add a class. One about as common as the others is a real class."""
    markers = MISSING_MARKERS - {"none"}
    marked = target.rows_where([str(label).lower() in markers for label in target.cells])
    if 0 < 3 * np.count_nonzero(marked) < column.table.rows / len(target.cells):
        remedy = f"List it in `missing_values` if the label is unknown, or set {declare} if it is a class."
        column.refuse(Fault(marked, "could be a class or a missing label", remedy, True))


def _looks_continuous(classes: list[Label], rows: int, max_classes: int) -> bool:
    if isinstance(classes[0], str):
        return len(classes) > max(20, rows / 2) and all(looks_like_number(str(label)) for label in classes)
    if any(isinstance(label, float) for label in classes):
        return len(classes) > min(10, rows / 2)
    return len(classes) > min(max(10, rows / 2), max(50, rows / 5), max(200, max_classes))


def read_classes(table: Table, name: str, classes: list[Label], missing_values: Sequence[Label] = ()) -> Codes:
    """Each row's position among known classes, or MISSING."""
    column = RawColumn(table, name, missing_values)
    column.refuse(*column.source_faults())
    encoded, known = parse_levels(column, classes)
    codes = encoded.coded(known)
    if UNSEEN in known and len(rows := np.flatnonzero(codes == UNSEEN)):
        label = encoded.cells[encoded.positions[rows[0]]]
        detail = f"Column {quote(column.name)} has the label {quote(label_text(label))}, {not_among(label, classes)}"
        raise InvalidInput("unknown_label", detail, table.places(column.name, rows))
    return codes


def find_label(given: Label, labels: list[Label], option: str) -> int:
    """The position of the label that an option names."""
    code = LabelIndex(labels).code(given)
    if code < 0:
        detail = f"`{option}` names {quote(label_text(given))}, {not_among(given, labels)}"
        raise InvalidInput("unknown_label", detail, [Place(pointer="/" + option.lstrip("/"))])
    return code
