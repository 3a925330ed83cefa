"""The whole SELECT: a row's probabilities, and the label that the model's stored decision gives them."""

import re

import numpy as np

from oddsmith.modeling.decisions import ROUNDING, Decision, Rule, with_rounding
from oddsmith.modeling.model import Model
from oddsmith.modeling.sql.cells import ROW, read_cells
from oddsmith.modeling.sql.dialects import DIALECTS, Dialect, DialectName
from oddsmith.modeling.sql.scores import class_odds
from oddsmith.modeling.sql.syntax import Steps, case, identifier, number, total, weighted_sum

QUALIFIED = re.compile(r"\w+\.\w+")


def select_statement(model: Model, dialect: DialectName, table_name: str) -> str:
    """Every column of the table, then `probability` and `label`. `schema.table` is a qualified name."""
    sql, classes = DIALECTS[dialect](), model.summary.classes
    rule = (model.summary.decision or Decision()).rule(classes, model.positive, model.class_prior)
    with np.errstate(all="ignore"):  # a parameter that overflows is refused when it is written
        steps, probabilities = _probabilities(model, rule, sql)
    reported = sql.greatest(*probabilities) if model.positive is None else probabilities[model.positive]
    decided, rejected = _decide(rule, steps, probabilities, sql)
    label = case(enumerate(map(sql.literal, classes)), of="chosen")
    table = table_name.split(".") if QUALIFIED.fullmatch(table_name) else [table_name]
    # SQLite has no LATERAL join, and a column for each step would show in the result. So both are subqueries.
    return (
        f"SELECT {ROW}.*,\n"
        f"{steps.value(reported)} AS probability,\n"
        f"{decided.value(case([(rejected, 'NULL')] if rejected else [], label))} AS label\n"
        f"FROM {'.'.join(map(identifier, table))} AS {ROW}\n"
    )


def _probabilities(model: Model, rule: Rule, dialect: Dialect) -> tuple[Steps, list[str]]:
    steps, odds = class_odds(model.scorer, read_cells(model, dialect), dialect)
    if rule.shift is not None:
        factors = np.exp(rule.shift - rule.shift.max())
        odds = [f"{number(factor)} * ({each})" for factor, each in zip(factors, odds, strict=True)]
    named = {f"odds{label}": each for label, each in enumerate(odds)}
    probabilities = {f"p{label}": f"{each} / all_odds" for label, each in enumerate(named)}
    return steps.then(named).then({"all_odds": total(named)}, keep=True).then(probabilities), list(probabilities)


def _decide(rule: Rule, steps: Steps, probabilities: list[str], dialect: Dialect) -> tuple[Steps, str | None]:
    """The steps with `chosen`, the position of the class, and the condition under which the row is rejected."""
    decision, losses = rule.decision, [f"-{each}" for each in probabilities]
    if rule.costs is not None:
        risks = {f"risk{label}": weighted_sum(costs, probabilities) for label, costs in enumerate(rule.costs)}
        steps, losses = steps.then(risks, keep=True), list(risks)
    steps = steps.then({"chosen": _choice(rule, probabilities, losses, dialect)}, keep=True)
    if decision.min_confidence is not None:
        confidence = case(enumerate(probabilities), of="chosen")
        return steps, f"{confidence} < {number(decision.min_confidence / (1 + ROUNDING))}"
    if decision.reject_cost is None:
        return steps, None
    cost = case(enumerate(losses), of="chosen")
    if rule.values is not None and decision.loss == "squared":
        mean = weighted_sum(rule.values, probabilities)
        steps = steps.then({"gap": f"{mean} - {case(enumerate(map(number, rule.values)), of='chosen')}"}, keep=True)
        # The mean's cost is the nearest class's, less their squared distance. That square must not underflow.
        cost = f"{cost} - power({dialect.greatest('abs(gap)', '1e-100')}, 2)"
    return steps, f"{cost} > {number(with_rounding(decision.reject_cost))}"


def _choice(rule: Rule, probabilities: list[str], losses: list[str], dialect: Dialect) -> str:
    decision, positive, labels = rule.decision, rule.positive, range(len(probabilities))
    if decision.threshold is not None and positive is not None:
        others = {label: f"-{probabilities[label]}" for label in labels if label != positive}
        passes = f"{probabilities[positive]} >= {number(decision.threshold)}"
        return case([(passes, positive)], _first_least(others, dialect))
    if rule.values is not None and decision.loss == "absolute":
        order = rule.values.argsort().tolist()
        below = (total(probabilities[each] for each in order[: rank + 1]) for rank in labels)
        return case((f"{share} >= {number(0.5 - ROUNDING)}", label) for share, label in zip(below, order, strict=True))
    first = _first_least(dict(enumerate(losses)), dialect)
    if positive is None:
        return first
    least = dialect.least(*losses)
    return case([(f"{losses[positive]} <= {least} + {number(ROUNDING)} * abs({least})", positive)], first)


def _first_least(losses: dict[int, str], dialect: Dialect) -> str:
    *earlier, last = losses
    return case(((losses[label], label) for label in earlier), last, dialect.least(*losses.values()))
