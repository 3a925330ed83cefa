"""Warnings about a regression's estimates and tests. None of them concerns its predictions."""

from collections.abc import Iterator

import numpy as np

from oddsmith.modeling.encodings import MISSING_TERM, CategoryEncoding
from oddsmith.modeling.kinds.regression.coefficients import CoefficientTable
from oddsmith.modeling.kinds.regression.estimated import Estimated
from oddsmith.modeling.kinds.regression.influential_rows import influence_warnings
from oddsmith.modeling.kinds.regression.sampling_design import independent_units
from oddsmith.modeling.kinds.regression.validity import Validity
from oddsmith.modeling.results import INTERCEPT
from oddsmith.modeling.terms import Terms
from oddsmith.schemas import Notice, label_text, listed
from oddsmith.stats.arrays import class_totals
from oddsmith.stats.inference import LEAST_WALD_DEGREES

EVENTS_PER_TERM = 10


def cautions(table: CoefficientTable, validity: Validity) -> Iterator[Notice]:
    estimated = table.estimated
    if estimated.standard_errors == "cluster":
        yield from _few_clusters(estimated, validity)
    if estimated.penalty in ("none", "auto") and estimated.terms.design.width > 1:
        yield from _few_events(estimated)
        yield from influence_warnings(table)


def imputation(estimated: Estimated, complete: Estimated | None) -> Notice:
    names = [estimated.terms.features[at].name for at in estimated.imputed_features]
    message = f"The gaps in {listed(names)} were imputed, which suits scoring but can bias tests and intervals. "
    if complete is None:
        message += (
            "The rows with no gap are too few to check them by, so they are withheld and there is no `complete_rows`. "
            "For inference, leave out the columns with the most gaps."
        )
    else:
        message += (
            f"Report `complete_rows`, the fit to the {complete.examples.columns.rows:,} rows with no gap. "
            "The imputed fit keeps a term's test and interval only where the two agree."
        )
        message += "".join(_differences(estimated.terms, complete.terms))
    if estimated.examples.recipe.select:
        message += " `select` chose the columns for scoring, with that bias. For inference, add `missing: drop`."
    return Notice(code="imputation", message=message, columns=names)


def _differences(imputed: Terms, complete: Terms) -> Iterator[str]:
    """Sentences on the terms that the complete rows lack, or that mean something else there."""
    before = _references(imputed)
    for name, level in _references(complete).items():
        if level != before[name]:
            yield f" The complete rows lack '{before[name]}' in '{name}', so its reference there is '{level}'."
    theirs = set(complete.term_names())
    if lost := [name for name in imputed.term_names() if name not in theirs and MISSING_TERM not in name]:
        yield f" The complete rows give no estimate for {listed(lost)}."


def _references(terms: Terms) -> dict[str, str]:
    return {
        feature.name: label_text(feature.levels[encoding.reference])
        for feature, encoding in zip(terms.features, terms.blueprint.encodings, strict=True)
        if isinstance(encoding, CategoryEncoding) and feature.levels
    }


def missing_tests(estimated: Estimated) -> Iterator[Notice]:
    """Why separation leaves out some of the likelihood-ratio tests that were asked for."""
    if estimated.least_loss is None:
        message = "The likelihood's maximum is not known, so there are no likelihood-ratio tests."
        yield Notice(code="inference_unavailable", message=message)
    elif estimated.separation and independent_units(estimated.examples) is not None:
        message = (
            "A separated term has no design effect, so the likelihood-ratio test of its column has no p-value. "
            "Pool rare levels with `min_count`."
        )
        yield Notice(code="inference_unavailable", message=message, columns=estimated.separation.columns)


def _few_clusters(estimated: Estimated, validity: Validity) -> Iterator[Notice]:
    if estimated.covariance is None:
        message = "Firth's estimates have no errors that respect `cluster`, so errors and tests are withheld."
        yield Notice(code="inference_unavailable", message=message)
        return
    if estimated.degrees == 0:
        message = (
            "There are no more clusters than terms, so tests and intervals are withheld. Standard errors and the "
            "intervals of predictions are too small. Use fewer terms."
        )
        yield Notice(code="few_clusters", message=message)
        return
    if estimated.degrees is not None and estimated.degrees < LEAST_WALD_DEGREES:
        message = (
            f"The clusters leave {estimated.degrees} degrees of freedom, so standard errors are rough, "
            "and Wald tests of whole columns are withheld."
        )
        yield Notice(code="few_clusters", message=message)
    separated = estimated.separated.reshape(validity.on_few_clusters.shape)
    columns = np.logical_or.reduce(validity.on_few_clusters & ~separated)
    if columns.any():
        names = estimated.terms.features_of(columns)
        message = (
            f"Terms of {listed(names or [INTERCEPT])} rest on one or two clusters, as a rare level can. Their tests "
            "are withheld, and their standard errors, like the intervals of predictions that use them, are too small."
        )
        yield Notice(code="few_clusters", message=message, columns=names)


def _few_events(estimated: Estimated) -> Iterator[Notice]:
    examples = estimated.examples
    cases = class_totals(examples.labels, examples.frequencies, len(examples.classes))
    terms = estimated.terms.design.width - 1
    # With one term nothing can be left out, and its wide interval says enough.
    if terms > 1 and cases.min() < EVENTS_PER_TERM * terms:
        rarest = label_text(examples.classes[cases.argmin()])
        message = (
            f"The cases of the class '{rarest[:60]}' ({cases.min():,.10g}) are fewer than {EVENTS_PER_TERM} for each "
            f"term ({terms:,}), so estimates tend to be too extreme and tests are rough. "
            "Use fewer terms, or a penalty such as `l2`."
        )
        yield Notice(code="few_events", message=message)
