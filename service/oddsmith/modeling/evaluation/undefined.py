"""Why figures are null: one warning for each reason, however many classes, segments or folds share it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from math import isfinite

from oddsmith.modeling.evaluation.measures import Measures
from oddsmith.schemas import Label, Notice, label_text

NAMED_PLACES = 5
RATES = (
    "accuracy",
    "coverage",
    "sensitivity",
    "specificity",
    "precision",
    "negative_predictive_value",
    "false_positive_rate",
    "false_negative_rate",
)
REASONS = {
    "no row that got a label is of the class": ("sensitivity", "recall", "false_negative_rate"),
    "no row that got a label is of another class": ("specificity", "false_positive_rate"),
    "no row is predicted to be of the class": ("precision",),
    "no row is predicted to be of another class": ("negative_predictive_value",),
    "no row is of the class or predicted to be": ("f1", "f_beta"),
    "no row is of the class, so it has no precision-recall or gains curve either": ("average_precision",),
    "ranking needs rows of the class and of another, as do the ROC curve and the best thresholds": (
        "roc_auc",
        "gini",
        "ks",
    ),
    "it needs rows of both classes that got a label": ("balanced_accuracy",),
    "the actual or the predicted labels are all the same": ("mcc",),
    "every row was rejected": ("accuracy", "mean_cost"),
    "a row's actual class has probability 0, so the loss is infinite": ("log_loss", "log_loss_total"),
    "there are fewer than `k` rows": ("precision_at_k",),
    "no line fits, since the classes' probabilities do not overlap or an actual class has probability 0": (
        "calibration_intercept",
        "calibration_slope",
    ),
    "it needs at least two rows of each class, and under `cluster` two clusters with each": ("intervals.roc_auc",),
    "the rows behind the figure are all in one cluster": tuple(f"intervals.{name}" for name in RATES),
}
REASON_OF = {name: reason for reason, names in REASONS.items() for name in names}


class Undefined:
    """Collects the null figures of one answer."""

    def __init__(self) -> None:
        self._names: dict[str, dict[str, None]] = defaultdict(dict)
        self._places: dict[str, dict[str, None]] = defaultdict(dict)

    def note(self, measures: Measures, classes: list[Label], *where: str) -> None:
        self.note_metrics(measures.metrics, *where)
        for name, (low, _) in measures.intervals.items():
            if isfinite(measures.metrics[name]) and not isfinite(low):
                self.note_metrics({f"intervals.{name}": low}, *where)
        for label, each in zip(classes, measures.per_class or (), strict=False):
            self.note(each, classes, *where, f"class '{label_text(label)}'")

    def note_metrics(self, metrics: Mapping[str, float], *where: str) -> None:
        for name, value in metrics.items():
            if not isfinite(value):
                reason = REASON_OF[name.removeprefix("macro_").removeprefix("weighted_")]
                self._names[reason][f"`{name}`"] = None
                self._places[reason][" ".join(where)] = None

    def notices(self) -> list[Notice]:
        return [
            Notice(code="undefined_metric", message=f"{_subject(names)} undefined{self._where(reason)}: {reason}.")
            for reason, names in self._names.items()
        ]

    def _where(self, reason: str) -> str:
        places = [place or "the whole table" for place in self._places[reason]]
        if list(self._places[reason]) == [""]:
            return ""
        more = len(places) - NAMED_PLACES
        return " for " + _joined(places if more <= 1 else [*places[:NAMED_PLACES], f"{more:,} more"])


def _joined(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def _subject(names: Mapping[str, None]) -> str:
    return f"{_joined(names)} {'are' if len(names) > 1 else 'is'}"
