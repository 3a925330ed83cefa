"""Each kind's arithmetic in SQL, from a row's cells to one figure in proportion to each class's probability."""

from functools import singledispatch

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import erfcx

from oddsmith.modeling.kinds.base import Scorer
from oddsmith.modeling.kinds.generative.naive_bayes_columns import MAX_COUNT, Count, Discrete, Normal
from oddsmith.modeling.kinds.generative.naive_bayes_scorer import NaiveBayesScorer
from oddsmith.modeling.kinds.regression.scorers import BinaryScorer, PosteriorScorer, SoftmaxScorer
from oddsmith.modeling.sql.cells import cell_name
from oddsmith.modeling.sql.dialects import Dialect
from oddsmith.modeling.sql.linear import linear_scores
from oddsmith.modeling.sql.syntax import LINE, Steps, case, not_exportable, number, total
from oddsmith.stats.arrays import Floats
from oddsmith.tables import MISSING, UNSEEN

Odds = tuple[Steps, list[str]]

NORMAL_TAIL_DEGREE = 22
NORMAL_TAIL_PIVOT = 4.0


@singledispatch
def class_odds(scorer: Scorer, cells: Steps, dialect: Dialect) -> Odds:
    """The steps so far, and an expression over them for each class."""
    raise not_exportable("Only logistic, probit, cloglog, softmax, lda and naive_bayes models can be written as SQL.")


class_odds.register(PosteriorScorer, class_odds.dispatch(Scorer))


@class_odds.register
def _softmax(scorer: SoftmaxScorer, cells: Steps, dialect: Dialect) -> Odds:
    terms, scores = linear_scores(scorer.score, cells, dialect)
    return _exponentials(terms, ["0.0", *scores], dialect)


@class_odds.register
def _binary(scorer: BinaryScorer, cells: Steps, dialect: Dialect) -> Odds:
    terms, (score,) = linear_scores(scorer.score, cells, dialect)
    steps, pair = _LINKS[scorer.link](terms.then({"eta": dialect.double(score)}), dialect)
    return steps, pair if scorer.positive else pair[::-1]


@class_odds.register
def _naive_bayes(scorer: NaiveBayesScorer, cells: Steps, dialect: Dialect) -> Odds:
    classes = len(scorer.priors)
    count_scores = iter(scorer.count_scores.T)
    # For each column: what it adds to each class's score, then to each class's factors of 0.
    addends = []
    for at, column in enumerate(scorer.columns):
        if isinstance(column, Count):
            addends.append(_count_addends(next(count_scores), cell_name(at)))
        elif isinstance(column, Discrete):
            addends.append(_level_addends(column, cell_name(at)))
        else:
            addends.append(_normal_addends(column, cell_name(at)))
    scores = [
        total([number(np.log(prior)), *(each[label] for each in addends)], LINE)
        for label, prior in enumerate(scorer.priors)
    ]
    if not scorer.has_zeros:
        return _exponentials(cells, scores, dialect)
    discrete = [each[classes:] for each in addends if len(each) > classes]
    zeros = {f"zeros{label}": total(each[label] for each in discrete) for label in range(classes)}
    fewest = dialect.least(*zeros)
    possible = [case([(f"{count} = {fewest}", score)], "-1e300") for count, score in zip(zeros, scores, strict=True)]
    return _exponentials(cells.then(zeros, keep=True), possible, dialect)


def _normal_addends(column: Normal, cell: str) -> list[str]:
    addends = []
    for mean, deviation, height in zip(column.means, column.deviations, column.heights, strict=True):
        distance = f"({cell} - {number(mean)}) / {number(deviation)}"
        addends.append(f"coalesce({number(height)} - ({distance}) * ({distance}) / 2, 0.0)")
    return addends


def _level_addends(column: Discrete, cell: str) -> list[str]:
    addends = []
    for scores in column.scores.T:
        when_missing = number(scores[MISSING - UNSEEN])
        by_level = [number(score) for score in scores[-UNSEEN:]]
        if column.form == "binary":
            addends.append(case([(f"{cell} < 0.5", by_level[0]), (f"{cell} >= 0.5", by_level[1])], when_missing))
        else:
            unticked = [(MISSING, when_missing)] if column.tick_box else []
            addends.append(case([*unticked, *enumerate(by_level)], "0.0", cell))
    return addends


def _count_addends(scores: Floats, cell: str) -> list[str]:
    count = case([(f"{cell} > {number(MAX_COUNT)}", number(MAX_COUNT)), (f"{cell} > 0", cell)], "0.0")
    return [f"{number(score)} * {count}" for score in scores]


def _exponentials(steps: Steps, scores: list[str], dialect: Dialect) -> Odds:
    named = {f"score{label}": dialect.double(score) for label, score in enumerate(scores)}
    steps = steps.then(named).then({"best": dialect.greatest(*named)}, keep=True)
    return steps, [dialect.exp(f"{score} - best") for score in named]


def _logit(steps: Steps, dialect: Dialect) -> Odds:
    return steps, [dialect.exp(dialect.least(side, "0.0")) for side in ("-eta", "eta")]


def _cloglog(steps: Steps, dialect: Dialect) -> Odds:
    # There is no expm1, so a small rate takes the series.
    steps = steps.then({"rate": dialect.exp(dialect.least("eta", "7.0"))})
    small = [("rate < 1e-5", "rate * (1 - rate / 2 * (1 - rate / 3))")]
    return steps, [dialect.exp("-rate"), case(small, f"1 - {dialect.exp('-rate')}")]


def _probit(steps: Steps, dialect: Dialect) -> Odds:
    """Neither database has erf. The tail beyond z is exp(-z²/2) / (z + pivot) times a smooth function of u."""
    pivot = NORMAL_TAIL_PIVOT

    def smooth_part(u: Floats) -> Floats:
        z = pivot * (1 + u) / (1 - u)
        return erfcx(z / np.sqrt(2)) / 2 * (z + pivot)

    powers = Chebyshev.interpolate(smooth_part, NORMAL_TAIL_DEGREE).convert(kind=Polynomial)
    *lower, polynomial = map(number, np.asarray(powers.coef, np.float64))
    for coefficient in reversed(lower):
        polynomial = f"({polynomial} * u + {coefficient})"
    z = dialect.least(dialect.greatest("abs(eta)", "1e-100"), "40.0")
    steps = steps.then({"z": z, "u": f"({z} - {pivot}) / ({z} + {pivot})"}, keep=True)
    steps = steps.then({"eta": "eta", "tail": f"{dialect.exp('-z * z / 2')} / (z + {pivot}) * {polynomial}"})
    return steps, [case([("eta = 0", "0.5"), (f"eta {far} 0", "tail")], "1 - tail") for far in "><"]


_LINKS = {"logit": _logit, "probit": _probit, "cloglog": _cloglog}
