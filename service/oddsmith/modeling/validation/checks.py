"""Refusing folds that cannot work, or that pass the limits."""

from oddsmith.errors import InvalidInput, Place
from oddsmith.modeling.dealing import remedy_for_counts
from oddsmith.modeling.examples import Examples
from oddsmith.modeling.validation.options import CvOptions
from oddsmith.modeling.validation.splits import Split
from oddsmith.schemas import Label, label_text
from oddsmith.stats.folds import UNTESTED, members

ASK_FOR_FEWER = "Ask for fewer `folds` or `repeats`."


def too_many_folds(detail: str, option: str) -> InvalidInput:
    return InvalidInput("too_many_folds", detail, [Place(pointer=f"/{option}")])


def check_count(folds: int | float, available: float, what: str, option: str, remedy: str = "") -> None:
    """Refuse folds, or a holdout share, that so many units cannot fill."""
    if folds < 1 and not 1 <= folds * available + 0.5 < available:
        detail = f"A holdout of {folds:g} leaves one side empty, with {available:,.0f} {what}. Choose another share."
    elif folds > available:
        detail = f"{folds:,} folds need as many {what}, and there are {available:,.0f}."
        detail += " Ask for fewer `folds`." if available >= 2 else " Choose another column."
    else:
        return
    raise too_many_folds(detail + remedy, option)


def check_fits(fits: int, examples: Examples) -> None:
    if fits > examples.limits.max_folds:
        excess = f"This would take {fits:,} fits, and `max_folds` is {examples.limits.max_folds:,}."
        raise too_many_folds(f"{excess} {ASK_FOR_FEWER}", "folds")


def check_cells(cells: float, examples: Examples) -> None:
    if cells > examples.limits.max_cells:
        excess = f"These folds would hold {cells:,.0f} cells, and `max_cells` is {examples.limits.max_cells:,}."
        raise too_many_folds(f"{excess} {ASK_FOR_FEWER}", "folds")


def checked(split: Split, options: CvOptions, names: list[Label]) -> Split:
    """The split, if it is within the limits and every fold can learn every class."""
    examples, count = split.examples, int(split.folds.max()) + 1
    check_fits(count, examples)
    # Each prediction holds about eight numbers beside its probabilities and their logarithms.
    check_cells((options.repeats - 1) * len(split.rows) * (8 + 2 * len(examples.classes)), examples)
    if not len(split.tested):
        raise InvalidInput("no_rows", "No row that is held out has a label. Hold out more rows, or other ones.")
    for label, parts in members(split.labels + 1).items():
        first, last = split.folds[parts].min(), split.folds[parts].max()
        fold = min(split.members) if split.forward else first
        if label and fold != UNTESTED and (first >= fold if split.forward else first == last):
            raise _class_missing(split, examples.classes[label - 1], names[fold] if names else fold + 1)
    return split


def _class_missing(split: Split, label: Label, fold: Label) -> InvalidInput:
    if split.forward:
        fault = "comes before the first fold in time. Ask for fewer `folds`, or a `holdout`, to start later"
    else:
        fault = f"is outside fold {label_text(fold)[:60]}. Add rows of that class, or merge it with another"
    detail = f"Every fold must learn every class, but no row of the class '{label_text(label)[:60]}' {fault}."
    detail += remedy_for_counts(split.examples)
    return InvalidInput("class_missing_from_fold", detail, [Place(pointer="/folds")])
