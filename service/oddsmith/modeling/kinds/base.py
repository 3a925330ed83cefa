"""What a kind of model provides: a spec that fits, and a scorer that is stored."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from oddsmith.errors import InvalidInput
from oddsmith.modeling.examples import Examples
from oddsmith.modeling.kinds.parameters import AnyParameters
from oddsmith.modeling.results import Findings
from oddsmith.modeling.stored import Stored
from oddsmith.schemas import Label, Notice, Options
from oddsmith.stats.arrays import Flags, Floats, Integers
from oddsmith.tables.columns import Dropped, Feature, Rows


class Contributions(NamedTuple):
    """Scores whose difference between two classes is the log-odds of one against the other."""

    baseline: Floats
    """For each class, the training average."""
    shares: Floats
    """Rows by inputs by classes: each input's departure from that average."""


class Reported(NamedTuple):
    """What a model's summary says of its parameters."""

    kind: str
    classes: list[Label]
    positive: int | None
    features: list[Feature]
    findings: Findings
    parameters: AnyParameters | None


class Scorer(Stored):
    """Fitted parameters, with a `form` field that names the subclass in a model file.

    Its rows hold the model's inputs: its features, then its offset if it has one. A row's answer has the same bits
    whatever other rows are beside it, so products go through `np.vecdot` or `np.matvec`, never `@`.
    """

    @abstractmethod
    def log_probabilities(self, rows: Rows) -> Floats:
        """Rows by classes. Cells may be NaN, MISSING or UNSEEN."""

    @abstractmethod
    def check(self, inputs: list[Feature], classes: int) -> None:
        """Raise ValueError unless these parameters can score those inputs into that many classes."""

    def check_summary(self, reported: Reported) -> None:
        """Raise ValueError unless the summary's figures are those of these parameters. `check` has passed."""

    @property
    def cells_per_row(self) -> int:
        """About how many numbers the work on one row holds at once, which sets the size of a block."""
        return 64

    def positive_inputs(self) -> list[int]:
        """The positions of the inputs that must be above 0, since the model takes their logarithm."""
        return []

    def interval(self, rows: Rows) -> Floats:
        """Rows by classes by (low, high): a 95% interval on each probability."""
        raise InvalidInput(
            "no_interval",
            "This model has no standard errors, so its predictions have no interval. "
            "Use a regression without an l1, l2 or elastic_net penalty.",
        )

    def contributions(self, rows: Rows) -> Contributions:
        raise InvalidInput(
            "not_additive",
            "This model's log-odds are not a sum over its columns, so it has no contributions. "
            "Use logistic, softmax, lda or naive_bayes.",
        )

    def unknown_rows(self, rows: Rows) -> Flags | None:
        """The rows that the model scores by the class prior alone, if it ever does that."""
        return None

    def draw(self, labels: Integers, random: Any) -> Rows:
        """Features drawn with the NumPy generator `random`, given each row's class."""
        raise InvalidInput(
            "not_generative",
            "This model describes the classes given the features, so it cannot draw features. "
            "Use lda, qda, naive_bayes or counting.",
        )


@dataclass(frozen=True)
class Fit:
    estimator: "Estimator"
    """The spec, with what was left to the data filled in."""
    features: list[Feature]
    """The columns that the scorer reads."""
    scorer: Scorer
    describe: Callable[[], dict[str, Any]]
    """The summary's fields that this kind fills, with any `warnings` about those figures. Folds never call it."""
    warnings: list[Notice] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)
    class_prior: Floats | None = None
    """The class shares that the probabilities assume, where those are not the examples' own."""
    with_intervals: Callable[[], Scorer] | None = None
    """The scorer to store, where `scorer` lacks what only intervals need. Folds never call it either."""


class HeldOut(NamedTuple):
    log_probabilities: Floats
    """Rows by classes, each from the fit without the row's fold."""
    done: Flags
    """For each fold, whether its rows above are filled in."""
    warnings: Sequence[Notice] = ()
    """What the fit of every fold that is done would have warned of. A fold that would differ is left undone."""


class Estimator(Options):
    """A kind of model and its options."""

    kind: str

    supports: ClassVar[frozenset[str]] = frozenset()
    """Which it takes of: `many_classes`, `offset`, `unlabeled`, `terms` (interactions, transforms), `inference`."""

    @abstractmethod
    def fit(self, examples: Examples) -> Fit:
        """Fit examples that have every class and every level, and no constant column."""

    def hold_out(self, examples: Examples, folds: Integers) -> HeldOut | None:
        """A quicker way than refitting to the very same out-of-fold answers, where the kind has one.

        `folds` gives each row's fold, from 0, and each fold is trained on all the others.
        """
        return None
