"""/cv: deal the folds once, run each estimator through them, and compare."""

from dataclasses import replace
from functools import partial

from oddsmith.modeling.baseline import learn_baseline
from oddsmith.modeling.decisions import Decision
from oddsmith.modeling.evaluation.answers import shown
from oddsmith.modeling.evaluation.measures import Wanted, measure
from oddsmith.modeling.evaluation.scored import Scored
from oddsmith.modeling.evaluation.undefined import Undefined
from oddsmith.modeling.examples import Examples, Prepared, prepare
from oddsmith.modeling.fitting import default_estimator
from oddsmith.modeling.kinds.base import Estimator
from oddsmith.modeling.model import Model
from oddsmith.modeling.training import train_prepared
from oddsmith.modeling.validation.answers import CrossValidation, Difference, OutOfFold, Result
from oddsmith.modeling.validation.listing import MAX_LISTED_FOLDS, check_listing, list_folds, list_predictions
from oddsmith.modeling.validation.options import CvOptions
from oddsmith.modeling.validation.planning import plan_folds, plan_warnings, read_groups
from oddsmith.modeling.validation.running import Runner
from oddsmith.modeling.validation.splits import Plan
from oddsmith.modeling.validation.trials import Trial, measure_folds, pool
from oddsmith.progress import Progress, unwatched
from oddsmith.schemas import Label, Notice
from oddsmith.tables import Table


def cross_validate(
    table: Table, options: CvOptions, progress: Progress = unwatched
) -> tuple[CrossValidation, Model | None]:
    """The report, and under `refit` the best estimator trained on all rows."""
    prepared, fold_names = _prepare(table, options)
    examples = prepared.examples
    rule = (options.decision or Decision()).rule(examples.classes, examples.positive, examples.class_weights)
    runners = _runners(options, examples)
    plan = plan_folds(table, examples.rescaled(), options, fold_names)
    if options.out_of_fold:
        check_listing(plan, len(runners))

    undefined, results, trials = Undefined(), [], []
    for position, runner in enumerate(runners):
        found = [
            runner.log_probabilities(split, partial(_advance, progress, step, len(runners) * len(plan.splits)))
            for step, split in enumerate(plan.splits, position * len(plan.splits))
        ]
        pooled, where = pool(plan, rule, found), [f"estimator {position + 1}"] * (len(runners) > 1)
        trials.append(measure_folds(plan, pooled, undefined, *where))
        listed = list_predictions(table, plan, pooled) if options.out_of_fold else None
        results.append(_result(runner, plan, pooled, trials[-1], listed, undefined, *where))
    best, differences = _compare(trials)

    report = CrossValidation(
        target=examples.recipe.target,
        classes=examples.classes,
        positive=None if examples.positive is None else examples.classes[examples.positive],
        decision=rule.decision,
        weights=examples.recipe.weights,
        weight_kind=examples.weight_kind,
        weighted_to_prior=rule.shift is not None,
        rows=prepared.rows,
        dropped=prepared.dropped,
        scheme=plan.scheme,
        seed=options.seed,
        best=best,
        results=results,
        differences=differences,
        warnings=[
            *prepared.warnings,
            *plan_warnings(plan),
            *learn_baseline(examples, examples.columns.features)[1],
            *(notice for runner in runners for notice in runner.notices(plan.fold_count)),
            *undefined.notices(),
            *_remarks(plan, results, differences),
        ],
    )
    if options.refit:
        report._refitted = _refit(prepared, runners[best])
    return report, report.refitted


def _prepare(table: Table, options: CvOptions) -> tuple[Prepared, list[Label]]:
    """The examples, and the names of the folds that `fold_column` gives them."""
    if options.fold_column is None:
        return prepare(table, options), []
    column = table.find(options.fold_column)
    prepared = prepare(table, options, [column])
    names, folds = read_groups(table, column, prepared.examples)
    return replace(prepared, examples=replace(prepared.examples, given_folds=folds)), names


def _runners(options: CvOptions, examples: Examples) -> list[Runner]:
    estimators: list[Estimator] = [*options.estimator] if options.estimator else [default_estimator(examples)]
    supported = frozenset().union(*(estimator.supports for estimator in estimators))
    return [
        Runner(each, f"Estimator {number} ({each.kind})" if len(estimators) > 1 else each.kind, examples, supported)
        for number, each in enumerate(estimators, 1)
    ]


def _advance(progress: Progress, step: int, steps: int, share: float) -> None:
    progress(0.95 * (step + share) / steps)


def _result(
    runner: Runner,
    plan: Plan,
    pooled: Scored,
    trial: Trial,
    listed: OutOfFold | None,
    undefined: Undefined,
    *where: str,
) -> Result:
    measures = measure(pooled, Wanted())
    undefined.note(measures, pooled.classes, *where, "pooled rows")
    return Result(
        estimator=runner.estimator,
        mean=shown(trial.means()),
        std_error=shown(trial.std_errors()),
        pooled=shown(measures.metrics),
        confusion=pooled.shown_confusion(),
        folds=list_folds(plan, trial),
        out_of_fold=listed,
    )


def _compare(trials: list[Trial]) -> tuple[int, list[Difference]]:
    """The best by log loss, or by the Brier score where all losses are infinite, and the others against it."""
    means = [trial.means() for trial in trials]
    best = min(range(len(means)), key=lambda at: (means[at]["log_loss"], means[at]["brier"]))
    gaps = {position: trial.less(trials[best]) for position, trial in enumerate(trials) if position != best}
    return best, [
        Difference(estimator=position, against=best, mean=shown(gap.means()), std_error=shown(gap.std_errors()))
        for position, gap in gaps.items()
    ]


def _refit(prepared: Prepared, runner: Runner) -> Model:
    examples = runner.usable(replace(prepared.examples, recipe=runner.recipe))
    rows = prepared.rows.model_copy(update={"used": len(examples.labels)})
    return train_prepared(replace(prepared, examples=examples, rows=rows), runner.estimator)


def _remarks(plan: Plan, results: list[Result], differences: list[Difference]) -> list[Notice]:
    remarks = []
    if plan.scheme.method == "leave_one_out" or plan.single_rows:
        message = (
            "Pooled leave-one-out AUC is biased down, as far as 0 where there is no signal, because leaving a row "
            "out tilts its model toward the other class. Rely on `log_loss`, or on the mean AUC of stratified folds."
        )
        remarks.append(Notice(code="loo_auc_bias", message=message))
    if any(None in errors.values() for errors in [r.std_error for r in results] + [d.std_error for d in differences]):
        message = "Some standard errors are undefined: each needs two folds with the figure, and no infinite loss."
        remarks.append(Notice(code="undefined_metric", message=message))
    if plan.fold_count > MAX_LISTED_FOLDS:
        message = f"More than {MAX_LISTED_FOLDS:,} folds are not listed. `out_of_fold` gives each row's prediction."
        remarks.append(Notice(code="folds_left_out", message=message))
    return remarks
