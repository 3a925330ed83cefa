"""What the kinds that model the features of each class share."""

from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, ClassVar, TypeVar

import numpy as np

from oddsmith.errors import InvalidInput, Place, invalid_option
from oddsmith.modeling.examples import Examples
from oddsmith.modeling.kinds.base import Estimator
from oddsmith.modeling.option_types import SHARE_TOLERANCE, Shares, one_message
from oddsmith.modeling.stored import require
from oddsmith.schemas import Label, Notice, label_text, listed, omitted
from oddsmith.stats.arrays import Flags, Floats, Integers
from oddsmith.stats.em import MAX_STEPS, Statistics, expectation_maximisation
from oddsmith.stats.fold_sums import FoldSums
from oddsmith.tables import find_label
from oddsmith.tables.columns import MISSING, Feature, Rows, Values

Entry = TypeVar("Entry")

MAX_PSEUDO_COUNT = 1e15

Priors = Annotated[Shares, one_message("Give a probability between 0 and 1 for each class, by name or in order")]


class Generative(Estimator):
    supports: ClassVar[frozenset[str]] = frozenset({"many_classes", "unlabeled"})


class WithPriors(Generative):
    priors: Priors | None = omitted()
    """The probability of each class, by name or in the order of the classes. By default, its share of the rows."""

    def class_shares(self, counts: Floats, examples: Examples) -> Floats:
        """The priors, given the weight of each class along the first axis."""
        if self.priors is None:
            return counts / counts.sum(axis=0)
        shares = for_each_class(self.priors, examples.classes, "priors")
        if abs(shares.sum() - 1) > SHARE_TOLERANCE:
            raise invalid_option("estimator/priors", f"`priors` must sum to 1, and these sum to {shares.sum():g}.")
        return (np.ones_like(counts.T) * shares / shares.sum()).T

    def free_priors(self, examples: Examples) -> int:
        return len(examples.classes) - 1 if self.priors is None else 0


def for_each_class(given: Mapping[str, float] | list[float], classes: list[Label], option: str) -> Floats:
    """An option's figures, in the order of the classes."""
    if isinstance(given, Mapping):
        found = {find_label(label, classes, f"estimator/{option}"): value for label, value in given.items()}
    else:
        found = dict(enumerate(given))
    if not len(found) == len(given) == len(classes):
        raise invalid_option(
            f"estimator/{option}", f"`{option}` needs one figure for each of the {len(classes)} classes."
        )
    return np.array([found[position] for position in range(len(classes))])


def has_unlabeled(examples: Examples) -> bool:
    return examples.recipe.unlabeled == "use" and bool((examples.labels == MISSING).any())


def tally_labelled(examples: Examples, tally: Callable[[Integers, Floats | None], Statistics]) -> Statistics:
    if not has_unlabeled(examples):
        return tally(examples.labels, examples.weights)
    weights = (examples.labels != MISSING) * (1.0 if examples.weights is None else examples.weights)
    return tally(np.maximum(examples.labels, 0), weights)


def add_unlabeled(
    examples: Examples,
    labelled: Statistics,
    tally: Callable[[Integers, Floats | None], Statistics],
    log_joint: Callable[[Statistics, Flags], Floats],
    to_floor: Callable[[Statistics, Integers], Flags],
) -> tuple[Statistics, Flags, int]:
    """The statistics with the unlabeled rows' expected share, the variances that need a floor, and EM's steps."""
    floored = to_floor(labelled, examples.labels)
    if not has_unlabeled(examples):
        return labelled, floored, 0

    def likeliest(scores: Floats) -> Integers:
        return np.where(examples.labels == MISSING, scores.argmax(axis=0), examples.labels)

    def converged(floored: Flags, start: Floats) -> tuple[Statistics, int]:
        found = expectation_maximisation(
            tally, lambda each: log_joint(each, floored), examples.labels, examples.weights, labelled, start
        )
        if found is None:
            raise _not_converged()
        return found

    # A few labelled rows are often alike by chance, so they set the floors of the first model only.
    start = log_joint(labelled, floored)
    guessed = likeliest(start)
    floored = to_floor(tally(guessed, examples.weights), guessed)
    all_steps = 0
    while True:
        statistics, steps = converged(floored, start)
        all_steps += steps
        collapsed = to_floor(statistics, likeliest(log_joint(statistics, floored))) & ~floored
        if not collapsed.any():
            return statistics, floored, all_steps
        floored = floored | collapsed


def _not_converged() -> InvalidInput:
    return InvalidInput(
        "not_converged",
        f"EM did not settle on the classes of the unlabeled rows in {MAX_STEPS:,} steps. "
        "Label more rows, or leave `unlabeled` out.",
        [Place(pointer="/unlabeled")],
    )


def fold_sums(examples: Examples, folds: Integers) -> FoldSums:
    """By weight, as each fold's own fit would scale it."""
    rescaled = examples.weight_kind == "sampling"
    return FoldSums.of(examples.labels, len(examples.classes), examples.weights, folds, rescaled=rescaled)


def fold_cases(examples: Examples, folds: Integers) -> FoldSums:
    """By the number of cases."""
    return FoldSums.of(examples.labels, len(examples.classes), examples.frequencies, folds)


def floor_warnings(names: list[str]) -> list[Notice]:
    if not names:
        return []
    message = (
        f"Within some class, all or nearly all rows have one value of {listed(names)}. So that no other value rules "
        "that class out, its variance there was raised to at least half the pooled variance. "
        "If such a column has few values, give it the type `category`."
    )
    return [Notice(code="variance_floor", message=message, columns=names)]


def binary_codes(feature: Feature, values: Values) -> Integers | None:
    """A number that is only ever 0 or 1, as codes. None for any other column."""
    first = values[0]
    if feature.type != "number" or not (first == 0 or first == 1 or first != first):
        return None
    ones = values == 1
    if np.count_nonzero(values == 0) + np.count_nonzero(ones) + feature.missing < len(values):
        return None
    return ones.view(np.int8) - np.isnan(values).view(np.int8) if feature.missing else ones.view(np.int8)


def draw_levels(odds: Floats, random: np.random.Generator) -> Integers:
    """For each row, a column chosen in proportion to its entry."""
    edges = odds.cumsum(axis=1)
    return (edges[:, :-1] <= random.random((len(edges), 1)) * edges[:, -1:]).sum(axis=1)


def as_rows(numbers: list[Values], codes: list[Values], rows: int) -> Rows:
    return Rows(np.reshape(numbers, (-1, rows)).T.astype(np.float64), np.reshape(codes, (-1, rows)).T.astype(np.int32))


def check_priors(priors: Floats, classes: int) -> None:
    require(priors.shape == (classes,) and (priors > 0).all(), "there is not one prior above 0 for each class")
    require(priors.max() <= 1 and abs(priors.sum() - 1) < 1e-12, "the priors do not sum to 1")


def by_class(classes: list[Label], entries: Iterable[Entry]) -> dict[str, Entry]:
    return dict(zip(map(label_text, classes), entries, strict=True))
