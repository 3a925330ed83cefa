"""Which distribution naive Bayes gives each numeric column: the one asked for, or a guess from its values."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from oddsmith.errors import InvalidInput, Place, invalid_option
from oddsmith.modeling.examples import Examples
from oddsmith.modeling.kinds.generative.common import binary_codes
from oddsmith.modeling.kinds.generative.naive_bayes_columns import MAX_COUNT
from oddsmith.modeling.option_types import one_message
from oddsmith.schemas import Notice, listed
from oddsmith.stats.arrays import Flags, Floats, Integers
from oddsmith.stats.word_counts import folds_that_guess_alike, guess_word_counts, is_count
from oddsmith.tables.columns import Feature
from oddsmith.tables.table import fold

POINTER = "estimator/distribution"

Distribution = Literal["auto", "gaussian", "bernoulli", "multinomial"]
DistributionOption = Annotated[
    Distribution | dict[str, Distribution],
    one_message('Give "auto", "gaussian", "bernoulli" or "multinomial", or one of those for each column by name'),
]


@dataclass(frozen=True)
class Choice:
    """Mappings are keyed by a column's position among the examples'."""

    examples: Examples
    distributions: dict[int, Distribution]
    """For every number. None is `auto`."""
    guessed: list[int]
    codes: dict[int, Integers]
    """For the Bernoulli columns, and any others that were found to be only ever 0 or 1."""
    named: set[int]
    absent: list[str]
    """Names in the option that are not among the examples' columns."""

    def stated(self) -> DistributionOption:
        """The option that asks for this choice."""
        distinct = set(self.distributions.values())
        if len(distinct) <= 1:
            return next(iter(distinct), "auto")
        features = self.examples.columns.features
        return {features[at].name: distribution for at, distribution in self.distributions.items()}

    def warnings(self) -> list[Notice]:
        """An absent name is no error, since a column may be left out as constant, even in one fold only."""
        if not self.absent:
            return []
        message = f"`distribution` names {listed(self.absent)}, which the model does not use. Check the spelling."
        return [Notice(code="option_ignored", message=message, columns=self.absent)]

    def folds_that_agree(self, folds: Integers) -> Flags:
        """The folds without which the choice and its warnings are the same, but for counts that are then all 0."""
        values = self.examples.columns.values
        binary = np.array([at in self.codes for at in self.guessed], bool)
        counted = np.array([self.distributions[at] == "multinomial" for at in self.guessed], bool)
        columns = [values[at] for at in self.guessed]
        agree = folds_that_guess_alike(columns, binary, self.examples.labels, self.examples.frequencies, folds, counted)
        guessed = set(self.guessed)
        for at, distribution in self.distributions.items():
            cells = values[at]
            if at in guessed and distribution == "gaussian":
                _require_outside((cells != 0) & (cells != 1) & ~np.isnan(cells), folds, agree)
            if at not in guessed and distribution == "multinomial":
                # A column with no 0 left could be constant at some other count.
                _require_outside(cells == 0, folds, agree)
            if at in self.named and distribution == "multinomial":
                _require_outside(cells > 0, folds, agree)
        return agree


def choose_distributions(examples: Examples, option: DistributionOption) -> Choice:
    features = examples.columns.features
    values = examples.columns.values
    numbers = [at for at, feature in enumerate(features) if feature.type == "number"]
    if isinstance(option, dict):
        named, absent = _by_position(option, features)
        distributions: dict[int, Distribution] = {at: named.get(at, "auto") for at in numbers}
    else:
        named = {}
        absent = []
        distributions = dict.fromkeys(numbers, option)

    guessed = []
    codes = {}
    for at, distribution in distributions.items():
        if distribution == "auto":
            guessed.append(at)
            if (found := binary_codes(features[at], values[at])) is not None:
                codes[at] = found
        elif distribution == "bernoulli":
            codes[at] = _presence(examples, at)
        elif distribution == "multinomial":
            _check_counts(examples, at)

    binary = np.array([at in codes for at in guessed], bool)
    counted = guess_word_counts([values[at] for at in guessed], binary, examples.labels, examples.frequencies)
    for at, is_counted in zip(guessed, counted.tolist(), strict=True):
        if is_counted:
            distributions[at] = "multinomial"
        else:
            distributions[at] = "bernoulli" if at in codes else "gaussian"
    return Choice(examples, distributions, guessed, codes, set(named), absent)


def _by_position(option: dict[str, Distribution], features: list[Feature]) -> tuple[dict[int, Distribution], list[str]]:
    """As elsewhere, a name need not match in letter case. Also, the names that match no column."""
    exact = {feature.name: at for at, feature in enumerate(features)}
    loose = {fold(name): at for name, at in exact.items() if name not in option}
    named: dict[int, Distribution] = {}
    absent = []
    for name, distribution in option.items():
        at = exact.get(name, loose.get(fold(name)))
        if at is None:
            absent.append(name)
        elif features[at].type == "number":
            named[at] = distribution
        else:
            detail = (
                f"`distribution` is for numbers, and '{name}' is a {features[at].type}. "
                "Take it out of `distribution`, or give it the type `number`."
            )
            raise invalid_option(POINTER, detail)
    return named, absent


def _presence(examples: Examples, at: int) -> Integers:
    cells: Floats = examples.columns.values[at]
    _refuse(examples, at, ~is_count(cells), "A Bernoulli column takes 0, and 1 or any higher whole number")
    return (cells > 0).view(np.int8) - np.isnan(cells).view(np.int8)


def _check_counts(examples: Examples, at: int) -> None:
    cells: Floats = examples.columns.values[at]
    unsuited = (cells < 0) | (cells > MAX_COUNT)
    _refuse(examples, at, unsuited, f"A multinomial column takes counts from 0 to {MAX_COUNT:g}")


def _refuse(examples: Examples, at: int, unsuited: Flags, rule: str) -> None:
    if not unsuited.any():
        return
    name = examples.columns.features[at].name
    first = examples.columns.values[at][unsuited.argmax()]
    raise InvalidInput(
        "needs_counts",
        f"{rule}, but '{name}' has {first:g}. Correct it, or give that column another `distribution` by name.",
        (Place(column=name, row=int(row) + 1) for row in examples.table_rows[unsuited]),
    )


def _require_outside(rows: Flags, folds: Integers, agree: Flags) -> None:
    """Take out of `agree` any fold that leaves none of these rows to train on."""
    holders = folds[rows]
    if not len(holders):
        agree[:] = False
    elif (holders == holders[0]).all():
        agree[holders[0]] = False
