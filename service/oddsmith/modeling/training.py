"""Training: table, examples, fit, frozen model."""

from oddsmith.modeling.baseline import learn_baseline
from oddsmith.modeling.dealing import tuning_warnings
from oddsmith.modeling.examples import Prepared, prepare
from oddsmith.modeling.fitting import default_estimator, fit
from oddsmith.modeling.kinds.base import Estimator
from oddsmith.modeling.model import Model
from oddsmith.modeling.options import TrainOptions
from oddsmith.modeling.summary import ModelSummary
from oddsmith.progress import Progress, unwatched
from oddsmith.tables import Table


def train(table: Table, options: TrainOptions, progress: Progress = unwatched) -> Model:
    prepared = prepare(table, options)
    progress(0.2)
    return train_prepared(prepared, options.estimator or default_estimator(prepared.examples), progress)


def train_prepared(prepared: Prepared, estimator: Estimator, progress: Progress = unwatched) -> Model:
    examples, recipe = prepared.examples, prepared.examples.recipe
    if recipe.decision:
        recipe.decision.check(examples.classes, examples.positive)
    fitted = fit(estimator, examples)
    progress(0.8)
    baseline, leaks = learn_baseline(examples, fitted.features)
    findings = fitted.describe()
    warnings = [*prepared.warnings, *fitted.warnings, *findings.pop("warnings", []), *leaks]
    if tuning := findings.get("tuning"):
        warnings += tuning_warnings(examples, tuning.folds)
    summary = ModelSummary(
        estimator=fitted.estimator,
        target=recipe.target,
        classes=examples.classes,
        positive=None if examples.positive is None else examples.classes[examples.positive],
        rows=prepared.rows,
        features=fitted.features,
        dropped=prepared.dropped + fitted.dropped,
        weights=recipe.weights,
        weight_kind=examples.weight_kind,
        cluster=recipe.cluster,
        offset=recipe.offset,
        decision=recipe.decision,
        warnings=warnings,
        **findings,
    )
    prior = examples.class_weights if fitted.class_prior is None else fitted.class_prior
    scorer = fitted.scorer if fitted.with_intervals is None else fitted.with_intervals()
    return Model(
        summary=summary, scorer=scorer, class_prior=prior / prior.sum(), baseline=baseline, roles=prepared.roles
    )
