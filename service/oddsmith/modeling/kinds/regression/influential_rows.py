"""The warning that one row moves a coefficient by more than its standard error."""

import numpy as np

from oddsmith.modeling.encodings import NumberEncoding
from oddsmith.modeling.kinds.regression.coefficients import CoefficientTable
from oddsmith.modeling.kinds.regression.estimated import Estimated
from oddsmith.schemas import Notice
from oddsmith.stats.arrays import Floats, Indices
from oddsmith.stats.influence import moves_without, suspect_rows


def influence_warnings(table: CoefficientTable) -> list[Notice]:
    estimated = table.estimated
    # Of a row that counts several cases, one case is left out.
    shares = estimated.examples.weights
    if estimated.examples.frequencies is not None:
        shares = np.minimum(estimated.examples.frequencies, 1)
    rows = _suspects(estimated, shares)
    if not len(rows):
        return []
    errors = table.errors * np.append(np.nan, estimated.terms.scales)  # which leaves out the intercepts
    sizes = np.fmax(np.abs(_moves(estimated, rows, shares)) / errors.reshape(-1, 1), 0)
    parameter, row = np.unravel_index(sizes.argmax(), sizes.shape)
    if sizes[parameter, row] <= 1:
        return []
    others = np.count_nonzero(sizes.max(axis=0) > 1) - 1
    message = (
        f"Leaving out row {estimated.examples.table_rows[rows[row]] + 1:,} would move the coefficient of "
        f"'{table.names[parameter % len(table.names)]}' by about {sizes[parameter, row]:.2g} standard errors. "
    )
    if others:
        message += f"At least {others + 1:,} rows move a coefficient by more than one. "
    message += "Check the values, or transform or pool the column."
    columns = estimated.terms.features_of(sizes.max(axis=1).reshape(errors.shape).max(axis=0) > 1)
    return [Notice(code="influential_rows", message=message, columns=columns)]


def _suspects(estimated: Estimated, shares: Floats | None) -> Indices:
    objective = estimated.objective
    variances = estimated.solution.curvature.inverse.variances() * ~estimated.separated
    errors = np.sqrt(variances.reshape(-1, objective.design.width).max(axis=0))
    return suspect_rows(objective, estimated.solution.beta, errors, _reaches(estimated), shares)


def _reaches(estimated: Estimated) -> Floats:
    """The most that each dense column is from its centre, in its own units of scale; infinite where not known."""
    terms, design = estimated.terms, estimated.objective.design
    if estimated.basis.back is not None:
        return np.full(len(design.dense), np.inf)
    extents = np.full((len(terms.blueprint.means), 2), np.inf)
    for at, (feature, encoding) in enumerate(zip(terms.features, terms.blueprint.encodings, strict=True)):
        if isinstance(encoding, NumberEncoding) and encoding.plain:
            extents[terms.blueprint.effects[at,].start] = estimated.examples.extents.get(feature.name, np.inf)
    extents[terms.order[terms.indicators]] = 0, 1
    distances = np.abs(extents[terms.order[: len(design.dense)]] - design.center[:, None])
    return distances.max(axis=1) / design.scale


def _moves(estimated: Estimated, rows: Indices, shares: Floats | None) -> Floats:
    """The parameters of the terms' design by these rows."""
    solution = estimated.solution
    own_shares = np.ones(len(rows)) if shares is None else shares[rows]
    moves = moves_without(estimated.objective.take(rows), solution.beta, solution.curvature.inverse, own_shares)
    return estimated.basis.coefficients(moves)
