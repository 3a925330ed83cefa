"""What the generative kinds report as `parameters`. Every mapping is keyed by class, in the order of `classes`."""

from typing import Annotated, Literal

from pydantic import Field

from oddsmith.schemas import Answer, Label

Vector = list[float | None]
"""Figures in the user's units, in which one that is too large for a double is null."""
Matrix = list[Vector]


class ClassPriors(Answer):
    kind: str
    priors: dict[str, float]
    """The probability of each class before its features are seen."""


class ClassMeans(ClassPriors):
    terms: list[str]
    means: dict[str, Vector]
    """The mean of each term."""


class LdaParameters(ClassMeans):
    kind: Literal["lda"] = "lda"
    covariance: Matrix | None
    """The covariance that the classes share, after any shrinkage. Null past 500 terms."""
    w: dict[str, Vector]
    """The log-odds of a class are w·terms + w0: of the positive one of two, or else of each against the first."""
    w0: dict[str, float | None]


class QdaParameters(ClassMeans):
    kind: Literal["qda"] = "qda"
    covariances: dict[str, Matrix] | None
    """Each class's covariance, after any shrinkage. Null past 250,000 figures in all."""


class GaussianColumn(Answer):
    name: str
    distribution: Literal["gaussian"] = "gaussian"
    means: dict[str, float | None]
    variances: dict[str, float | None]


class LevelColumn(Answer):
    name: str
    distribution: Literal["bernoulli", "categorical"]
    levels: list[Label | None]
    """In a tick box, null stands for the empty cell."""
    probabilities: dict[str, list[float]]
    """The probability of each level, given the class."""


class CountColumn(Answer):
    name: str
    distribution: Literal["multinomial"] = "multinomial"
    probabilities: dict[str, float]
    """This column's share of all that the multinomial columns count, given the class."""


class NaiveBayesParameters(ClassPriors):
    kind: Literal["naive_bayes"] = "naive_bayes"
    columns: list[Annotated[GaussianColumn | LevelColumn | CountColumn, Field(discriminator="distribution")]]


class Cell(Answer):
    levels: list[Label | None]
    """One level for each of `columns`; null stands for a missing cell."""
    counts: dict[str, float]
    """The labelled rows of each class, by weight."""
    probabilities: dict[str, float]


class CountingParameters(ClassPriors):
    kind: Literal["counting"] = "counting"
    columns: list[str]
    cells_seen: int
    cells: list[Cell]
    """The combinations of levels that training saw: the 1,000 with the most rows, most first."""


AnyParameters = Annotated[
    LdaParameters | QdaParameters | NaiveBayesParameters | CountingParameters, Field(discriminator="kind")
]
