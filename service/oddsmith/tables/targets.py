"""The label column: its classes in training, and matching them later."""

import numpy as np

from oddsmith.errors import InvalidInput, Place, suggest
from oddsmith.schemas import Label, label_text
from oddsmith.tables.columns import UNSEEN, Codes
from oddsmith.tables.options import ColumnOptions
from oddsmith.tables.table import Table, empty_table, quote, quote_all, tidy
from oddsmith.tables.types.cells import MISSING_MARKERS, Fault, refuse_faults, setting
from oddsmith.tables.types.labels import Encoded, LabelIndex, number_in, read_cells, read_labels
from oddsmith.tables.types.numbers import looks_like_number

_FEW_CELLS = 4


def read_target(table: Table, name: str, options: ColumnOptions | None = None) -> tuple[list[Label], Codes]:
    """The classes and each row's code, once it is clear that the column can be classified."""
    name = table.find(name)
    if not table.rows:
        raise empty_table()
    classes, codes = read_labels(table, name, options)
    subject, places = f"The target {quote(name)}", [Place(column=name)]
    if len(classes) < 2:
        has = f"has only one class, {quote(label_text(classes[0]))}" if classes else "is empty"
        raise InvalidInput("one_class", f"{subject} {has}. A classifier needs rows of at least two classes.", places)
    if len(classes) > 2 and not (options and options.type == "category"):
        declare = setting(name, '"type": "category"')
        _refuse_second_header(table, name, Encoded(classes, codes))
        _refuse_stray_text(table, name, Encoded(classes, codes), declare)
        _refuse_missing_markers(table, name, Encoded(classes, codes), declare)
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
    return classes, codes


def _refuse_second_header(table: Table, name: str, target: Encoded) -> None:
    """Files joined end to end repeat their header, which must not become a class."""
    if name not in target.cells:
        return
    rows = target.rows_where([label == name for label in target.cells])
    first = int(rows.argmax())
    if all(tidy(str(cells.series[first])) == column for column, cells in table.columns.items() if column):
        refuse_faults(table, name, (Fault(rows, "repeats the header", "Remove that row."),))


def _refuse_stray_text(table: Table, name: str, target: Encoded, declare: str) -> None:
    """A slip among numeric labels must not become a class."""
    if not isinstance(target.cells[0], str):
        return
    texts = [str(label) for label in target.cells]
    stray = target.rows_where([number_in(text) is None and text.lower() not in MISSING_MARKERS for text in texts])
    if 0 < np.count_nonzero(stray) <= min(_FEW_CELLS, table.rows / 5):
        remedy = f"Correct it or leave it empty, or set {declare} if it is a class."
        refuse_faults(table, name, (Fault(stray, "is not a number, as the other labels are", remedy),))


def _refuse_missing_markers(table: Table, name: str, target: Encoded, declare: str) -> None:
    """R writes an unknown label as NA, which would add a class. One about as common as the others is a real class."""
    marked = target.rows_where([str(label).lower() in MISSING_MARKERS - {"none"} for label in target.cells])
    if 0 < 3 * np.count_nonzero(marked) < table.rows / len(target.cells):
        remedy = f"Leave it empty if the label is unknown, or set {declare} if it is a class."
        refuse_faults(table, name, (Fault(marked, "could be a class or a missing label", remedy, True),))


def _looks_continuous(classes: list[Label], rows: int, max_classes: int) -> bool:
    if isinstance(classes[0], str):
        return len(classes) > max(20, rows / 2) and all(looks_like_number(str(label)) for label in classes)
    if any(isinstance(label, float) for label in classes):
        return len(classes) > min(10, rows / 2)
    return len(classes) > min(max(10, rows / 2), max(50, rows / 5), max(200, max_classes))


def read_classes(table: Table, name: str, classes: list[Label]) -> Codes:
    """Each row's position among known classes, or MISSING."""
    name = table.find(name)
    encoded, index = read_cells(table, name), LabelIndex(classes)
    known = [index.code(cell) for cell in encoded.cells]
    codes = encoded.coded(known)
    if UNSEEN in known and len(rows := np.flatnonzero(codes == UNSEEN)):
        label = encoded.cells[encoded.positions[rows[0]]]
        detail = f"Column {quote(name)} has the label {quote(label_text(label))}, {_not_among(label, classes)}"
        raise InvalidInput("unknown_label", detail, table.places(name, rows))
    return codes


def find_label(given: Label, labels: list[Label], option: str) -> int:
    """The position of the label that an option names."""
    code = LabelIndex(labels).code(given)
    if code < 0:
        detail = f"`{option}` names {quote(label_text(given))}, {_not_among(given, labels)}"
        raise InvalidInput("unknown_label", detail, [Place(pointer="/" + option.lstrip("/"))])
    return code


def _not_among(given: Label, labels: list[Label]) -> str:
    texts = [label_text(label) for label in labels]
    return f"which is not one of {quote_all(texts)}.{suggest(label_text(given), texts) or ' Use one of those.'}"
