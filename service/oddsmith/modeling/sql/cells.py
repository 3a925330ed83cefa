"""Reading a row's cells in SQL as /predict reads them: numbers or NULL, and each category's code."""

from collections import Counter

from oddsmith.modeling.model import Model
from oddsmith.modeling.sql.dialects import Dialect
from oddsmith.modeling.sql.syntax import LINE, Steps, case, identifier
from oddsmith.tables import MISSING, POOLED, UNSEEN, Feature, level_codes
from oddsmith.tables.types.cells import MISSING_MARKERS

ROW = "source"


def cell_name(position: int) -> str:
    return f"x{position}"


def read_cells(model: Model, dialect: Dialect) -> Steps:
    """One value for each input. A row that /predict would refuse yields no row, so all that follows is NULL."""
    cells, refusals, positive = {}, [], model.scorer.positive_inputs()
    for position, feature in enumerate(model.inputs):
        column = f"{ROW}.{identifier(feature.name)}"
        if feature.type == "category":
            cells[cell_name(position)] = _code(feature, column, dialect)
            continue
        cell = cells[cell_name(position)] = dialect.days(column) if feature.type == "date" else dialect.real(column)
        refusals.append(f"{cell} IS NULL AND NOT {_is_missing(column, dialect)}")
        if position in positive:
            refusals.append(f"{cell} <= 0")
    return Steps.first(cells, case(((refusal, "FALSE") for refusal in refusals), "TRUE", gap=LINE))


def _is_missing(column: str, dialect: Dialect) -> str:
    markers = ", ".join(map(dialect.string, sorted(MISSING_MARKERS)))
    return f"(coalesce(lower({dialect.text(column)}), '') IN ({markers}))"


def _code(feature: Feature, column: str, dialect: Dialect) -> str:
    labels, codes = level_codes(feature)
    text, known = dialect.text(column), list(zip(labels, codes, strict=True))
    if isinstance(labels[0], str):
        spellings = Counter(str(label).casefold() for label in labels)
        alone = [
            (f"lower({dialect.literal(each)})", code) for each, code in known if spellings[str(each).casefold()] == 1
        ]
        twins = [(dialect.literal(each), code) for each, code in known if spellings[str(each).casefold()] > 1]
        missing, found = f"coalesce({text}, '') = ''", case(twins, case(alone, UNSEEN, f"lower({text})"), text)
    else:
        words = [(f"'{str(label).lower()}'", code) for label, code in known if isinstance(label, bool)]
        values = [(label + 0, code) for label, code in known if not isinstance(label, str)]
        missing = _is_missing(column, dialect)
        found = case(words, case(values, UNSEEN, dialect.exact_number(column)), f"lower({text})")
    pool = [(f"{text} = {dialect.string(POOLED)}", codes[-1])] if feature.pooled else []
    return case([(missing, MISSING), *pool], found)
