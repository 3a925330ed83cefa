"""The one scoring function, for one row or a million."""

from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from oddsmith.errors import invalid_option
from oddsmith.modeling.decisions import choose_decision, of_class
from oddsmith.modeling.fitting import row_blocks
from oddsmith.modeling.model import Model
from oddsmith.modeling.prediction.inputs import read_inputs
from oddsmith.modeling.prediction.predictions import Figures, Layout, Predictions
from oddsmith.modeling.prediction.remarks import (
    UNKNOWN,
    Remark,
    Remarks,
    join_remarks,
    refusal,
    remark_on_codes,
    remark_on_failures,
    remark_on_logarithm,
    remark_on_numbers,
)
from oddsmith.modeling.prediction.schemas import PredictOptions
from oddsmith.stats.arrays import Floats, Indices
from oddsmith.stats.threads import in_threads
from oddsmith.tables import Columns, DateSpans, Rows, Table, find_label
from oddsmith.tables.table import check_size

LOWEST = np.finfo(np.float64).min


class Scored(NamedTuple):
    figures: Figures
    remarks: Remarks


def predict(model: Model, table: Table, options: PredictOptions) -> Predictions:
    return Predictor(model, options).predict_table(model, table)


class Predictor:
    """A model's scorer under one set of options. It holds no reference to the model, so it can be cached beside it."""

    def __init__(self, model: Model, options: PredictOptions) -> None:
        summary = model.summary
        decision = choose_decision(options.decision, summary.decision)
        self._options = options
        self._scorer = model.scorer
        self._positive = model.positive
        self._rule = decision.rule(summary.classes, model.positive, model.class_prior)
        self._against = _against(model, options)
        self._numbers = [feature for feature in model.inputs if feature.type != "category"]
        self._categories = [feature for feature in model.inputs if feature.type == "category"]
        self._spans = DateSpans(model.inputs)
        self._logged = [self._numbers.index(model.inputs[position]) for position in model.scorer.positive_inputs()]
        self._extra_cells = len(summary.classes) * (len(summary.classes) + len(model.inputs)) if options.include else 0
        self._layout = Layout.of(model, self._rule.decision)

    def predict_table(self, model: Model, table: Table) -> Predictions:
        options, skip = self._options, self._options.bad_rows == "skip"
        widest = max(len(model.inputs), len(model.summary.classes))
        check_size(table.rows, widest, table.limits)
        kept = table.passthrough(options.keep) if options.keep else None
        columns, errors = read_inputs(model, table, skip_bad_rows=skip)
        figures, remarks = self._score_columns(columns)
        for remark in filter(self._stops, remarks):
            if not skip:
                raise refusal(table, remark, remarks[remark])
            errors = dict.fromkeys(remarks[remark].tolist(), f"{remark.finding}.") | errors
        if errors:
            skipped = np.zeros(table.rows, bool)
            skipped[list(errors)] = True
            remarks = {remark: rows[~skipped[rows]] for remark, rows in remarks.items() if not skipped[rows].all()}
        return Predictions(self._layout, figures, remarks, errors if skip else None, kept, table.warnings)

    def predict_rows(self, rows: Rows) -> Predictions | None:
        """None if a row cannot be scored: it takes a table to say which and why."""
        for column in self._logged:
            if remark_on_logarithm(self._numbers[column], rows.numbers[:, column]):
                return None
        figures, remarks = self._score(rows)
        if remarks and any(map(self._stops, remarks)):
            return None
        return Predictions(self._layout, figures, remarks, {} if self._options.bad_rows == "skip" else None)

    def predict_each(self, requests: list[Rows]) -> list[Predictions | None]:
        """`predict_rows` for each, in one pass where no row needs a remark."""
        joined = (
            None if len(requests) == 1 else self.predict_rows(Rows(*map(np.concatenate, zip(*requests, strict=True))))
        )
        if joined is None or joined.remarks:
            return [self.predict_rows(rows) for rows in requests]
        edges = pairwise(accumulate((len(rows.numbers) for rows in requests), initial=0))
        return [Predictions(self._layout, joined.between(start, stop), {}, joined.errors) for start, stop in edges]

    def _stops(self, remark: Remark) -> bool:
        if remark.cause in UNKNOWN:
            return self._options.unknown == "refuse"
        return remark.cause != "beyond_dates"

    def _score_columns(self, columns: Columns) -> Scored:
        blocks = row_blocks(self._scorer, columns.rows, self._extra_cells)
        parts = in_threads(lambda block: self._score(columns.block(block.start, block.stop)), blocks)
        if len(parts) == 1:
            return parts[0]
        figures = {name: np.concatenate([part.figures[name] for part in parts]) for name in parts[0].figures}
        remarks = join_remarks((block.start, part.remarks) for block, part in zip(blocks, parts, strict=True))
        return Scored(figures, remarks)

    # Infinite odds are an answer, and a row that overflows is found by its NaN.
    @np.errstate(all="ignore")
    def _score(self, rows: Rows) -> Scored:
        rows, moved = self._spans.clamp(rows)
        as_trained = self._scorer.log_probabilities(rows)
        log_p, probabilities, chosen, rejected, expected_cost, estimate = self._rule.apply(as_trained)
        subject = log_p.argmax(axis=1) if self._positive is None else self._positive
        log_odds = _log_odds(log_p, subject)
        figures: Figures = {
            "label": chosen,
            "probability": _pick(probabilities, subject),
            "odds": np.exp(log_odds),
            "log_odds": log_odds,
            "probabilities": probabilities,
        }
        if rejected is not None:
            figures["rejected"] = rejected
        if expected_cost is not None:
            figures["expected_cost"] = expected_cost
        if estimate is not None:
            figures["estimate"] = estimate
        if "interval" in self._options.include:
            figures["interval"] = self._interval(rows, subject, log_odds - _log_odds(as_trained, subject))
        if "contributions" in self._options.include:
            figures |= self._contributions(rows, np.broadcast_to(subject, chosen.shape), log_p)
        remarks = self._remarks(rows, probabilities)
        for name, flags in moved.items():
            remarks[Remark("beyond_dates", name)] = np.flatnonzero(flags)
        return Scored(figures, remarks)

    def _remarks(self, rows: Rows, probabilities: Floats) -> Remarks:
        remarks = remark_on_numbers(self._numbers, rows.numbers) | remark_on_codes(self._categories, rows.codes)
        by_prior = self._scorer.unknown_rows(rows)
        if by_prior is not None and by_prior.any():
            remarks[Remark("unseen_row")] = np.flatnonzero(by_prior)
        if np.count_nonzero(np.isnan(probabilities)):
            remarks |= remark_on_failures(self._numbers, rows.numbers, probabilities)
        return remarks

    def _interval(self, rows: Rows, subject: int | Indices, correction: Floats) -> Floats:
        """`population_prior` moves both ends as far as it moved the log-odds."""
        ends = _pick(self._scorer.interval(rows), subject)
        if self._rule.shift is None:
            return ends
        scaled = ends * np.exp(np.nan_to_num(correction))[:, None]
        return scaled / (scaled + (1 - ends))

    def _contributions(self, rows: Rows, subject: Indices, log_p: Floats) -> Figures:
        baseline, shares = self._scorer.contributions(rows)
        if self._rule.shift is not None:
            baseline = baseline + self._rule.shift
        against = _without(log_p, subject).argmax(axis=1)
        # With every other class ruled out, the first of them will do.
        against[against == subject] = 1
        if self._against is not None:
            against = np.where(subject == self._against, against, self._against)
        each = np.arange(len(subject))
        figures: Figures = {
            "baseline": baseline[subject] - baseline[against],
            "contributions": shares[each, :, subject] - shares[each, :, against],
        }
        if len(baseline) > 2:
            difference = of_class(log_p, subject) - of_class(log_p, against)
            figures |= {"contrast_class": subject, "contrast_against": against, "contrast_log_odds": difference}
        return figures


def _against(model: Model, options: PredictOptions) -> int | None:
    if options.against is None:
        return None
    position = find_label(options.against, model.summary.classes, "against")
    if position == model.positive:
        detail = "`against` names the positive class, which is the one explained. Name another class."
        raise invalid_option("against", detail)
    return position


def _pick(by_class: Floats, subject: int | Indices) -> Floats:
    return by_class[:, subject] if isinstance(subject, int) else of_class(by_class, subject)


def _without(log_p: Floats, subject: int | Indices) -> Floats:
    others = log_p.copy()
    others[np.arange(len(others)), subject] = -np.inf
    return others


def _log_odds(log_p: Floats, subject: int | Indices) -> Floats:
    """From the other classes' own log-probabilities, so that it stays exact where p rounds to 1."""
    if log_p.shape[1] == 2:
        return _pick(log_p, subject) - _pick(log_p, 1 - subject)
    others = _without(log_p, subject)
    top = np.maximum(of_class(others, others.argmax(axis=1)), LOWEST)
    others -= top[:, None]
    total = np.vecdot(np.exp(others, out=others), np.ones(others.shape[1]))
    return _pick(log_p, subject) - top - np.log(total)
