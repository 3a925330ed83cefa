"""A cross-validation's report."""

from collections.abc import Iterator
from dataclasses import replace

from oddsmith.display import validations as tables
from oddsmith.display import wording
from oddsmith.display.blocks import Column, Grid, figures, remarks, texts
from oddsmith.display.evaluations import COUNTS, HEADLINE, metric_columns
from oddsmith.display.models import dropped_grid
from oddsmith.modeling.validation.answers import CrossValidation, Difference, OutOfFold, Result
from oddsmith.reports.forests import Forest, Point, forest
from oddsmith.reports.layout import MAX_CONFUSION_CELLS, ConfusionMatrix, Report, Section, Tile, aim
from oddsmith.reports.lines import COLORS, Axis, Line, LinePlot, line_plot

PLOTTED = ("log_loss", "roc_auc", "accuracy", "mean_cost")
MAX_FOLDS = 100
"""With more, as under leave-one-out, single folds say little and are left out."""
MAX_PREDICTIONS = 20


def cross_validation_report(validation: CrossValidation) -> Report:
    names = tables.estimator_names(validation)
    best = names[validation.best]
    lead = aim(validation.target, validation.positive, validation.rows)
    if len(names) > 1:
        lead += f" The least log loss is that of {best}, whose figures follow."
    title = f"{len(names)} estimators compared" if len(names) > 1 else best
    return Report("Cross-validation", title, lead, _tiles(validation.results[validation.best]), _sections(validation))


def _tiles(best: Result) -> list[Tile]:
    def tile(name: str) -> Tile:
        mean, error = best.mean.get(name), best.std_error.get(name)
        if mean is None:
            return Tile(wording.metric_name(name), wording.number(best.pooled[name]), "pooled over the folds")
        remark = "" if error is None else f"standard error {wording.number(error)}"
        return Tile(wording.metric_name(name), wording.number(mean), remark)

    return [tile(name) for name in HEADLINE if name in best.pooled]


def _sections(validation: CrossValidation) -> Iterator[Section]:
    named = list(zip(tables.estimator_names(validation), validation.results, strict=True))
    best_name, best = named[validation.best]
    yield Section.of(
        "Estimators",
        tables.ranking_grid(validation),
        *(_metric_plot(metric, named, best) for metric in PLOTTED),
    )
    if validation.differences:
        plots = (_difference_plot(metric, named, validation.differences) for metric in PLOTTED)
        yield Section.of("Against the best", *plots)
    if 1 < len(best.folds) <= MAX_FOLDS:
        yield Section.of("Folds", *(_fold_plot(metric, named) for metric in PLOTTED[:3]), _fold_grid(best_name, best))
    small = len(named) * len(validation.classes) ** 2 <= MAX_CONFUSION_CELLS
    yield Section.of(
        "Out-of-fold predictions",
        tables.pooled_grid(validation),
        *(ConfusionMatrix.of(result.confusion, name) for name, result in named if small or result is best),
        _prediction_grid(best_name, best.out_of_fold) if best.out_of_fold else None,
    )
    yield Section.of("All metrics", _mean_grid(named), _pooled_grid(named))
    scheme = replace(tables.scheme_facts(validation), title="What was validated")
    yield Section.of("Method", scheme, dropped_grid(validation.dropped) if validation.dropped else None)


def _by_fold(result: Result, metric: str) -> list[float | None]:
    return [fold.metrics.get(metric) for fold in result.folds] if 1 < len(result.folds) <= MAX_FOLDS else []


def _spread(name: str, figures: Result | Difference, metric: str, folds: list[float | None]) -> Point | None:
    mean, error = figures.mean.get(metric), figures.std_error.get(metric)
    if mean is None:
        return None
    low, high = (None, None) if error is None else (mean - error, mean + error)
    return Point(name, mean, low, high, _with_error(mean, error), cloud=[each for each in folds if each is not None])


def _with_error(mean: float | None, error: float | None) -> str:
    return wording.number(mean) + ("" if error is None else f" ± {wording.number(error)}")


def _note(points: list[Point], mean: str) -> str:
    lines = ", with one standard error to each side" if any(point.low is not None for point in points) else ""
    return f"{mean}{lines}." + (" Small dots are single folds." if any(point.cloud for point in points) else "")


def _metric_plot(metric: str, named: list[tuple[str, Result]], best: Result) -> Forest | None:
    points = [
        point._replace(strong=result is best)
        for name, result in named
        if (point := _spread(name, result, metric, _by_fold(result, metric)))
    ]
    return forest(wording.metric_name(metric), _note(points, "The mean over the folds"), points)


def _difference_plot(metric: str, named: list[tuple[str, Result]], differences: list[Difference]) -> Forest | None:
    def paired(difference: Difference) -> Point | None:
        (name, result), (_, best) = named[difference.estimator], named[difference.against]
        pairs = zip(_by_fold(result, metric), _by_fold(best, metric), strict=True)
        return _spread(name, difference, metric, [None if a is None or b is None else a - b for a, b in pairs])

    points = [point for point in map(paired, differences) if point]
    title = f"{wording.metric_name(metric)}, less that of {named[differences[0].against][0]}"
    return forest(title, _note(points, "The mean difference on the same folds"), points, reference=0)


def _fold_plot(metric: str, named: list[tuple[str, Result]]) -> LinePlot | None:
    folds = range(1, len(named[0][1].folds) + 1)
    lines = [Line(name, folds, _by_fold(result, metric), len(folds) <= 30) for name, result in named[: len(COLORS)]]
    if all(value is None for line in lines for value in line.y):
        return None
    note = f"The first {len(lines)} estimators." if len(lines) < len(named) else ""
    name = wording.metric_name(metric)
    return line_plot(f"{name} in each fold", note, Axis("Fold", whole=True), Axis(name), lines)


def _fold_grid(name: str, result: Result) -> Grid:
    folds = result.folds
    return Grid.of(
        f"The folds of {name}",
        figures("Fold", range(1, len(folds) + 1)),
        figures("Repeat", (fold.repeat + 1 for fold in folds)) if folds[-1].repeat else None,
        remarks("Value", (None if fold.value is None else wording.label(fold.value) for fold in folds)),
        figures("Rows", (fold.rows for fold in folds)),
        *metric_columns([fold.metrics for fold in folds]),
    )


def _mean_grid(named: list[tuple[str, Result]]) -> Grid:
    metrics = [metric for metric in named[0][1].mean if metric not in COUNTS]
    return Grid.of(
        "Means over the folds, ± one standard error",
        texts("Metric", map(wording.metric_name, metrics)),
        *(
            Column(name, [_with_error(each.mean.get(key), each.std_error.get(key)) for key in metrics], numeric=True)
            for name, each in named
        ),
    )


def _pooled_grid(named: list[tuple[str, Result]]) -> Grid:
    metrics = [metric for metric in named[0][1].pooled if metric not in COUNTS]
    columns = (figures(name, map(result.pooled.get, metrics)) for name, result in named)
    return Grid.of("Pooled over the folds", texts("Metric", map(wording.metric_name, metrics)), *columns)


def _prediction_grid(name: str, predictions: OutOfFold) -> Grid:
    first, total = slice(MAX_PREDICTIONS), len(predictions.row)
    return Grid.of(
        f"Predictions of {name}",
        figures("Row", predictions.row[first]),
        figures("Fold", (fold + 1 for fold in predictions.fold[first])),
        texts("Actual", map(wording.label, predictions.actual[first])),
        texts("Label", ("(rejected)" if each is None else wording.label(each) for each in predictions.label[first])),
        figures("Probability", predictions.probability[first]),
        note=f"The first {MAX_PREDICTIONS} of {total:,}. The JSON answer has all." if total > MAX_PREDICTIONS else "",
    )
