"""Reading a row's cells in SQL as /predict reads them: numbers or NULL, and each category's code."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

from oddsmith.modeling.model import Model
from oddsmith.modeling.sql.dialects import Dialect
from oddsmith.modeling.sql.syntax import LINE, Steps, case, identifier, number
from oddsmith.schemas import label_text
from oddsmith.tables import MISSING, POOLED, UNSEEN, Feature, LabelIndex, level_codes, marked_values
from oddsmith.tables.table import tidy
from oddsmith.tables.types.labels import loosely
from oddsmith.tables.types.missing import MISSING_MARKERS, Markers
from oddsmith.tables.types.text import number_in

ROW = "source"


def cell_name(position: int) -> str:
    return f"x{position}"


def read_cells(model: Model, dialect: Dialect) -> Steps:
    """One value for each input. A row that /predict would refuse yields no row, so all that follows is NULL."""
    cells, refusals, positive = {}, [], model.scorer.positive_inputs()
    for position, feature in enumerate(model.inputs):
        column = f"{ROW}.{identifier(feature.name)}"
        if feature.type == "category":
            as_text = _has_text_levels(feature)
            cells[cell_name(position)] = dialect.tidy_text(column) if as_text else _value_code(feature, column, dialect)
            continue
        cell = _measure(feature, column, dialect)
        cells[cell_name(position)] = cell
        refusals.append(f"{cell} IS NULL AND NOT {_is_missing(feature, column, dialect)}")
        if position in positive:
            refusals.append(f"{cell} <= 0")
    steps = Steps.first(cells, case(((refusal, "FALSE") for refusal in refusals), "TRUE", gap=LINE))
    # In a step of their own, so that a cell is tidied or read as a date only once.
    final = {name: _final(feature, name, dialect) for name, feature in zip(cells, model.inputs, strict=True)}
    return steps if list(final.values()) == list(cells) else steps.then(final)


def _has_text_levels(feature: Feature) -> bool:
    return feature.type == "category" and isinstance(level_codes(feature)[0][0], str)


def _value(feature: Feature, column: str, dialect: Dialect) -> str:
    if feature.type == "date":
        return dialect.days(column)
    if feature.spelling.clock:
        return f"coalesce({dialect.seconds(column)}, {dialect.double(dialect.exact_number(column))})"
    return dialect.real(column)


def _measure(feature: Feature, column: str, dialect: Dialect) -> str:
    value = _value(feature, column, dialect)
    return case([(_is_listed(feature, column, dialect), "NULL")], value) if feature.missing_values else value


def _final(feature: Feature, cell: str, dialect: Dialect) -> str:
    if feature.span:
        first, last = map(number, feature.span)
        return case([(f"{cell} < {first}", first), (f"{cell} > {last}", last)], cell)
    return _text_code(feature, cell, dialect) if _has_text_levels(feature) else cell


def _is_missing(feature: Feature, column: str, dialect: Dialect) -> str:
    usual = _is_among(MISSING_MARKERS, column, dialect)
    return f"({usual} OR {_is_listed(feature, column, dialect)})" if feature.missing_values else usual


def _lowered(text: str, dialect: Dialect) -> str:
    """As the database lowers a cell, which for SQLite is only in ASCII."""
    return dialect.string(text.lower()) if text.isascii() else f"lower({dialect.string(text)})"


def _is_among(texts: Iterable[str], column: str, dialect: Dialect) -> str:
    listed = ", ".join(_lowered(text, dialect) for text in sorted(texts))
    return f"(coalesce(lower({dialect.text(column)}), '') IN ({listed}))"


def _is_listed(feature: Feature, column: str, dialect: Dialect) -> str:
    """Whether the cell is one of the feature's `missing_values`, as text or in its value."""
    markers = Markers.of(feature.missing_values)
    by_text = _is_among(markers.texts | {tidy(label_text(each)) for each in feature.missing_values}, column, dialect)
    if feature.type == "category":
        value = dialect.exact_number(column)
        listed = ", ".join(map(repr, sorted(markers.numbers)))
    else:
        # On Postgres, a cast of a word to a number would stop the query.
        value = case([(by_text, "NULL")], _value(feature, column, dialect))
        listed = ", ".join(map(number, marked_values(feature)))
    return f"({by_text} OR coalesce({value} IN ({listed}), FALSE))" if listed else by_text


def _pool(feature: Feature, text: str, dialect: Dialect) -> list[tuple[str, int]]:
    return [(f"{text} = {dialect.string(POOLED)}", len(feature.levels) - 1)] if feature.pooled else []


def _text_code(feature: Feature, text: str, dialect: Dialect) -> str:
    """From the tidied cell: its exact level, else the only one that it could be a spelling of."""
    labels, codes = level_codes(feature)
    index = LabelIndex(labels)
    spellings = Counter(loosely(str(label)) for label in labels)
    exact: dict[str, int] = {}
    any_case: dict[str, int] = {}
    for label, code in zip(map(str, labels), codes, strict=True):
        # SQLite cannot compose accents, so it is given both forms.
        forms = [label, unicodedata.normalize("NFD", label)]
        if spellings[loosely(label)] > 1:
            exact |= {dialect.string(form): code for form in forms}
            continue
        forms += [label.upper(), label.lower(), label.removesuffix("."), label.removesuffix(".") + "."]
        if (value := number_in(label)) is not None:
            forms += [str(value), f"{value}.0"]
        any_case |= {_lowered(form, dialect): code for form in forms if index.code(form) == index.code(label)}
    is_missing = f"coalesce({text}, '') = ''"
    if feature.missing_values:
        is_missing += f" OR {_is_listed(feature, text, dialect)}"
    unknown = case([(_is_among(MISSING_MARKERS, text, dialect), MISSING)], UNSEEN) if index.all_values else UNSEEN
    found = case(exact.items(), case(any_case.items(), unknown, f"lower({text})"), text)
    return case([(is_missing, MISSING), *_pool(feature, text, dialect)], found)


def _value_code(feature: Feature, column: str, dialect: Dialect) -> str:
    """For levels that are numbers or booleans."""
    text = dialect.text(column)
    known = list(zip(*level_codes(feature), strict=True))
    words = [(f"'{str(label).lower()}'", code) for label, code in known if isinstance(label, bool)]
    values = [(label + 0, code) for label, code in known if not isinstance(label, str)]
    found = case(words, case(values, UNSEEN, dialect.exact_number(column)), f"lower({text})")
    return case([(_is_missing(feature, column, dialect), MISSING), *_pool(feature, text, dialect)], found)
