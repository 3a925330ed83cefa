"""/cv: deal the folds once, run each estimator through them, and compare."""

from dataclasses import replace
from functools import partial

import numpy as np

from oddsmith.errors import InvalidInput, Place
from oddsmith.modeling.baseline import learn_baseline
from oddsmith.modeling.decisions import Decision, Rule
from oddsmith.modeling.evaluation.answers import as_count, shown
from oddsmith.modeling.evaluation.measures import Wanted, measure
from oddsmith.modeling.evaluation.scored import Scored
from oddsmith.modeling.evaluation.undefined import Undefined
from oddsmith.modeling.examples import Examples, Prepared, prepare
from oddsmith.modeling.fitting import default_estimator
from oddsmith.modeling.model import Model
from oddsmith.modeling.training import train_prepared
from oddsmith.modeling.validation.answers import CrossValidation, Difference, Fold, OutOfFold, Result
from oddsmith.modeling.validation.options import CvOptions
from oddsmith.modeling.validation.running import Runner
from oddsmith.modeling.validation.splits import Plan, plan_folds
from oddsmith.modeling.validation.trials import Trial, measure_folds, pool
from oddsmith.progress import Progress, unwatched
from oddsmith.schemas import Notice, label_text
from oddsmith.tables import Table

MAX_LISTED_FOLDS = 2000
MAX_LISTED_PROBABILITIES = 2_000_000


def cross_validate(
    table: Table, options: CvOptions, progress: Progress = unwatched
) -> tuple[CrossValidation, Model | None]:
    """The report, and under `refit` the best estimator trained on all rows."""
    roles = {
        role: table.find(name)
        for role in ("groups", "time", "fold_column")
        if (name := getattr(options, role)) is not None
    }
    options = options.model_copy(update=roles)
    prepared = prepare(table, options, reserved=roles.values())
    examples = prepared.examples
    rule = (options.decision or Decision()).rule(examples.classes, examples.positive, examples.class_weights)
    runners = _runners(options, examples)
    plan = plan_folds(table, examples, options)
    if options.out_of_fold:
        _check_listing(plan, len(runners))

    undefined, results, trials = Undefined(), [], []
    steps = len(runners) * len(plan.splits)
    for position, runner in enumerate(runners):
        found = [
            runner.log_probabilities(split, partial(_advance, progress, step, steps))
            for step, split in enumerate(plan.splits, position * len(plan.splits))
        ]
        pooled = pool(plan, rule, found)
        trials.append(measure_folds(plan, pooled, undefined))
        result = _result(runner, plan, pooled, trials[-1], undefined)
        results.append(
            result.model_copy(update={"out_of_fold": _listed(table, plan, pooled)}) if options.out_of_fold else result
        )

    best = _best(trials)
    differences = [
        Difference(estimator=position, against=best, mean=shown(gap.means()), std_error=shown(gap.std_errors()))
        for position, gap in enumerate(trial.less(trials[best]) for trial in trials)
        if position != best
    ]
    warnings = [
        *table.warnings,
        *learn_baseline(examples, examples.columns.features)[1],
        *(notice for runner in runners for notice in runner.notices(_count_folds(plan))),
        *undefined.notices(),
        *_remarks(plan, results, differences),
    ]
    report = _report(prepared, rule, plan, options.seed, best, results, differences, warnings)
    if options.refit:
        recipe = runners[best].recipe
        chosen = replace(examples, recipe=recipe, clusters=None if recipe.cluster is None else examples.clusters)
        report._refitted = train_prepared(table, replace(prepared, examples=chosen), runners[best].estimator)
    return report, report.refitted


def _report(
    prepared: Prepared,
    rule: Rule,
    plan: Plan,
    seed: int,
    best: int,
    results: list[Result],
    differences: list[Difference],
    warnings: list[Notice],
) -> CrossValidation:
    examples = prepared.examples
    return CrossValidation(
        target=examples.recipe.target,
        classes=examples.classes,
        positive=None if examples.positive is None else examples.classes[examples.positive],
        decision=rule.decision,
        rows=prepared.rows,
        dropped=prepared.dropped,
        scheme=plan.scheme,
        seed=seed,
        best=best,
        results=results,
        differences=differences,
        warnings=warnings,
    )


def _runners(options: CvOptions, examples: Examples) -> list[Runner]:
    estimators = options.estimator or [default_estimator(examples)]
    supported = frozenset().union(*(estimator.supports for estimator in estimators))
    return [
        Runner(each, f"Estimator {number} ({each.kind})" if len(estimators) > 1 else each.kind, examples, supported)
        for number, each in enumerate(estimators, 1)
    ]


def _advance(progress: Progress, step: int, steps: int, share: float) -> None:
    progress(0.95 * (step + share) / steps)


def _count_folds(plan: Plan) -> int:
    return sum(len(split.members) for split in plan.splits)


def _best(trials: list[Trial]) -> int:
    """By log loss, and among those whose loss is infinite by the Brier score."""
    means = [trial.means() for trial in trials]
    return min(range(len(means)), key=lambda at: (means[at]["log_loss"], means[at]["brier"]))


def _result(runner: Runner, plan: Plan, pooled: Scored, trial: Trial, undefined: Undefined) -> Result:
    measures = measure(pooled, Wanted())
    undefined.note(measures, pooled.classes, f"the pooled predictions of {runner.estimator.kind}")
    return Result(
        estimator=runner.estimator,
        mean=shown(trial.means()),
        std_error=shown(trial.std_errors()),
        pooled=shown(measures.metrics),
        confusion=pooled.shown_confusion(),
        folds=_folds(plan, trial) if _count_folds(plan) <= MAX_LISTED_FOLDS else [],
    )


def _folds(plan: Plan, trial: Trial) -> list[Fold]:
    return [
        Fold(
            rows=as_count(size),
            metrics=shown(dict(zip(units.figures, values, strict=True))),
            repeat=repeat,
            value=plan.names[fold] if plan.names else None,
        )
        for repeat, (split, units) in enumerate(zip(plan.splits, trial.folds, strict=True))
        for fold, size, values in zip(
            split.members, units.sizes.tolist(), np.column_stack(list(units.figures.values())).tolist(), strict=True
        )
    ]


def _check_listing(plan: Plan, estimators: int) -> None:
    count = sum(len(split.tested) * len(split.examples.classes) for split in plan.splits) * estimators
    if count > MAX_LISTED_PROBABILITIES:
        raise InvalidInput(
            "invalid_option",
            f"`out_of_fold` would list {count:,} probabilities, and an answer holds at most "
            f"{MAX_LISTED_PROBABILITIES:,}. Ask for it with fewer estimators, repeats or rows.",
            [Place(pointer="/out_of_fold")],
        )


def _listed(table: Table, plan: Plan, pooled: Scored) -> OutOfFold:
    rows, folds, earlier = [], [], 0
    for split in plan.splits:
        rows += map(table.row_number, split.examples.table_rows[split.rows[split.tested]].tolist())
        folds += (earlier + np.searchsorted(list(split.members), split.folds[split.tested])).tolist()
        earlier += len(split.members)
    outcome, positive, labels = pooled.outcome, pooled.rule.positive, np.array([*pooled.classes, None], object)
    probabilities = outcome.probabilities
    return OutOfFold(
        row=rows,
        fold=folds,
        weight=None if pooled.weights is None else pooled.weights.tolist(),
        actual=labels[pooled.labels].tolist(),
        label=labels[
            outcome.chosen if outcome.rejected is None else np.where(outcome.rejected, -1, outcome.chosen)
        ].tolist(),
        probability=(probabilities.max(axis=1) if positive is None else probabilities[:, positive]).tolist(),
        probabilities=dict(zip(map(label_text, pooled.classes), probabilities.T.tolist(), strict=True)),
    )


def _remarks(plan: Plan, results: list[Result], differences: list[Difference]) -> list[Notice]:
    remarks = []
    if plan.scheme.method == "leave_one_out" or all(len(each.members) == len(each.tested) for each in plan.splits):
        message = (
            "Pooled leave-one-out AUC is biased down, as far as 0 where there is no signal, because leaving a row "
            "out tilts its model toward the other class. Rely on `log_loss`, or on the mean AUC of stratified folds."
        )
        remarks.append(Notice(code="loo_auc_bias", message=message))
    if any(None in each.std_error.values() for each in (*results, *differences)):
        message = "Some standard errors are undefined: each needs two folds with the figure, and no infinite loss."
        remarks.append(Notice(code="undefined_metric", message=message))
    if _count_folds(plan) > MAX_LISTED_FOLDS:
        message = f"More than {MAX_LISTED_FOLDS:,} folds are not listed. `out_of_fold` gives each row's prediction."
        remarks.append(Notice(code="folds_left_out", message=message))
    return remarks
