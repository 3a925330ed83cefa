"""From probabilities to labels: the options, and the one rule that /predict, /evaluate and /cv apply."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeVar

import numpy as np
from pydantic import Field, model_validator

from oddsmith.errors import InvalidInput, invalid_option
from oddsmith.modeling.option_types import SHARE_TOLERANCE, ByLabel, Share, Shares, one_message
from oddsmith.schemas import Label, Options, omitted
from oddsmith.stats.arrays import Flags, Floats, Indices
from oddsmith.tables import find_label

MAX_COST = 1e100
ROUNDING = 1e-12
"""A tie that rounding has broken, such as 0.1 + 0.4 against 0.5, is still a tie."""

Limit = TypeVar("Limit", Floats, float)
Cost = Annotated[float, Field(ge=-MAX_COST, le=MAX_COST)]
CostMatrix = Annotated[
    ByLabel[ByLabel[Cost]],
    one_message(f"Give {{ACTUAL: {{PREDICTED: cost}}}}, with the classes as keys and costs of at most {MAX_COST:g}"),
]
PopulationPrior = Annotated[
    Share | Shares, one_message("Give the positive class's share, or each class's by name or in order, between 0 and 1")
]


class Decision(Options):
    """How probabilities become labels. By default, a threshold of 0.5, or the most probable of several classes."""

    threshold: float | None = omitted(ge=0, le=1)
    """The positive class is chosen when its probability is at least this; else the most probable other class."""
    costs: CostMatrix | None = omitted()
    """`{ACTUAL: {PREDICTED: cost}}`, for the least expected cost. A pair left out costs 0 if right and 1 if wrong."""
    loss: Literal["zero_one", "squared", "absolute"] | None = omitted()
    """`zero_one` gives the mode. For numeric classes, `squared` gives the mean and `absolute` the median."""
    reject_cost: Cost | None = omitted()
    """A row whose expected cost is above this gets no label. Without `costs` or `loss`, a mistake costs 1."""
    min_confidence: float | None = omitted(ge=0, le=1)
    """A row gets no label when that label's probability is below this."""
    population_prior: PopulationPrior | None = omitted()
    """Each class's share where the model is used, or the positive class's alone. It corrects for over-sampling."""

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        for rivals in (("threshold", "costs", "loss"), ("reject_cost", "min_confidence")):
            if len(given := [name for name in rivals if getattr(self, name) is not None]) > 1:
                raise ValueError(f"Give `{given[0]}` or `{given[1]}`, not both")
        return self

    def check(self, classes: list[Label], positive: int | None) -> None:
        """Raise InvalidInput unless this can apply to those classes."""
        self.rule(classes, positive, np.ones(len(classes)))

    def rule(self, classes: list[Label], positive: int | None, class_prior: Floats) -> "Rule":
        """Ready to apply to log-probabilities that assume the class shares `class_prior`."""
        decision = self._with_default(classes)
        if decision.threshold is not None and positive is None:
            raise _misfit("threshold", "A threshold needs a positive class. Train with `positive`, or give `costs`.")
        values = _class_values(classes, decision.loss) if decision.loss in ("squared", "absolute") else None
        population = self.population(classes, positive)
        return Rule(
            decision=decision,
            positive=positive,
            shift=None if population is None else np.log(population) - np.log(class_prior),
            costs=decision._cost_matrix(classes, values),
            values=values,
        )

    def population(self, classes: list[Label], positive: int | None) -> Floats | None:
        """Each class's share under `population_prior`."""
        return _population(self.population_prior, classes, positive)

    def _with_default(self, classes: list[Label]) -> Self:
        if self.threshold is None and self.costs is None and self.loss is None:
            return self.model_copy(update={"threshold": 0.5} if len(classes) == 2 else {"loss": "zero_one"})
        return self

    def _cost_matrix(self, classes: list[Label], values: Floats | None) -> Floats | None:
        if values is not None:
            return np.abs(values[:, None] - values) ** (2 if self.loss == "squared" else 1)
        if self.costs is None and self.reject_cost is None:
            return None
        matrix = 1 - np.eye(len(classes))
        for actual, row in _by_position(self.costs or {}, classes, "costs").items():
            for predicted, cost in _by_position(row, classes, "costs").items():
                matrix[predicted, actual] = cost
        return matrix


def choose_decision(asked: Decision | None, stored: Decision | None) -> Decision:
    """A request's decision replaces the model's, but keeps its `population_prior`, which the probabilities need."""
    if asked is None or stored is None:
        return asked or stored or Decision()
    return asked.model_copy(update={"population_prior": asked.population_prior or stored.population_prior})


class Outcome(NamedTuple):
    log_probabilities: Floats
    """Rows by classes."""
    probabilities: Floats
    """The very numbers that the choice was made on, and so the ones to report."""
    chosen: Indices
    """Each row's class, which for a rejected row is the one it would have had."""
    rejected: Flags | None
    """None without a reject option."""
    expected_cost: Floats | None
    """Of the chosen class or of the estimate, even in a rejected row. None where the decision knows no costs."""
    estimate: Floats | None
    """The mean or median under `squared` or `absolute` loss; `chosen` is then the class nearest to it."""


@dataclass(frozen=True, slots=True)
class Rule:
    """A decision, bound to a model's classes. A row's outcome never depends on the other rows."""

    decision: Decision
    """With its default filled in, as answers show it."""
    positive: int | None
    shift: Floats | None
    """What `population_prior` adds to each class's log-probability, before they are scaled to sum to 1."""
    costs: Floats | None
    """Predicted by actual."""
    values: Floats | None
    """The classes as numbers, under `squared` or `absolute` loss."""

    def apply(self, log_probabilities: Floats) -> Outcome:
        return self.decide(self.correct(log_probabilities))

    def correct(self, log_probabilities: Floats) -> Floats:
        """The log-probabilities in the population."""
        if self.shift is None:
            return log_probabilities
        shifted = log_probabilities + self.shift
        return shifted - np.logaddexp.reduce(shifted, axis=1, keepdims=True)

    def decide(self, log_probabilities: Floats, probabilities: Floats | None = None) -> Outcome:
        """The outcome for log-probabilities that are already corrected. Give `probabilities` if they came first."""
        decision = self.decision
        probabilities = np.exp(log_probabilities) if probabilities is None else probabilities
        risks = None if self.costs is None else np.vecdot(probabilities[:, None], self.costs)
        chosen = self._choose(log_probabilities, probabilities, risks)
        expected_cost = None if risks is None else of_class(risks, chosen)
        estimate = None if self.values is None else self.values[chosen]
        if self.values is not None and decision.loss == "squared":
            estimate = np.vecdot(probabilities, self.values)
            expected_cost = np.vecdot(probabilities, (self.values - estimate[:, None]) ** 2)
        rejected = None
        if decision.min_confidence is not None:
            rejected = decision.min_confidence > with_rounding(of_class(probabilities, chosen))
        elif decision.reject_cost is not None and expected_cost is not None:
            rejected = expected_cost > with_rounding(decision.reject_cost)
        return Outcome(log_probabilities, probabilities, chosen, rejected, expected_cost, estimate)

    def _choose(self, log_probabilities: Floats, probabilities: Floats, risks: Floats | None) -> Indices:
        decision, positive = self.decision, self.positive
        if decision.threshold is not None and positive is not None:
            passes = probabilities[:, positive] >= decision.threshold
            if probabilities.shape[1] == 2:
                return (passes if positive else ~passes).astype(np.intp)
            runner_up = np.delete(log_probabilities, positive, axis=1).argmax(axis=1)
            return np.where(passes, positive, runner_up + (runner_up >= positive))
        if self.values is not None and decision.loss == "absolute":
            order = self.values.argsort()
            return order[(probabilities[:, order].cumsum(axis=1) >= 0.5 - ROUNDING).argmax(axis=1)]
        losses = -probabilities if risks is None else risks
        least = losses.argmin(axis=1)
        if positive is None:
            return least
        # As under a threshold, a tie goes to the positive class.
        return np.where(losses[:, positive] <= with_rounding(of_class(losses, least)), positive, least)


def with_rounding(limit: Limit) -> Limit:
    """The most that still ties with the limit."""
    return limit + ROUNDING * abs(limit)


def of_class(by_class: Floats, classes: Indices) -> Floats:
    """From rows by classes, each row's entry for its own class."""
    return by_class[np.arange(len(classes)), classes]


def _by_position(by_label: Mapping[str, Any], classes: list[Label], option: str) -> dict[int, Any]:
    found = {find_label(label, classes, f"decision/{option}"): value for label, value in by_label.items()}
    if len(found) < len(by_label):
        raise _misfit(option, f"`{option}` names one class twice, in two spellings. Keep one of them.")
    return found


def _class_values(classes: list[Label], loss: str | None) -> Floats:
    if any(isinstance(label, str) or abs(label) > MAX_COST for label in classes):
        raise _misfit("loss", f"`{loss}` loss needs classes that are numbers. Use `zero_one` or `costs`.")
    return np.array(classes, np.float64)


def _population(given: PopulationPrior | None, classes: list[Label], positive: int | None) -> Floats | None:
    if given is None:
        return None
    named: Mapping[Any, float]
    if isinstance(given, dict):
        named = _by_position(given, classes, "population_prior")
    else:
        named = dict(enumerate(given)) if isinstance(given, list) else {positive: given}
    rest = 1 - sum(named.values())
    shares = np.array([named.get(position, rest) for position in range(len(classes))])
    if len(named) < len(classes) - 1 or (isinstance(given, list) and len(given) != len(classes)):
        raise _misfit("population_prior", f"`population_prior` needs a share for each of the {len(classes)} classes.")
    if shares.min() <= 0 or abs(shares.sum() - 1) > SHARE_TOLERANCE:
        raise _misfit("population_prior", "The shares in `population_prior` must be above 0 and sum to 1.")
    return shares


def _misfit(option: str, detail: str) -> InvalidInput:
    return invalid_option(f"decision/{option}", detail)
