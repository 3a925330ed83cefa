"""A regression's coefficients and their covariance, in the user's units and order."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from oddsmith.modeling.kinds.regression.estimated import Estimated
from oddsmith.modeling.results import INTERCEPT, Coefficient, CovarianceMatrix, figures
from oddsmith.schemas import Label, label_text
from oddsmith.stats.arrays import Flags, Floats
from oddsmith.stats.inference import wald_figures


class CoefficientTable:
    """Its arrays are equations by the columns of the terms' design."""

    def __init__(self, estimated: Estimated, equations: list[Label | None]) -> None:
        """`equations` has the class that each is for, or None for a binary model's one."""
        terms, design = estimated.terms, estimated.terms.design
        self.estimated = estimated
        self.equations = equations
        names = terms.blueprint.names(terms.features)
        self.names = [INTERCEPT, *(names[term] for term in terms.order)]
        self._order = np.append(0, 1 + np.argsort(terms.order))
        self._scales = np.append(1, terms.scales)
        self.origin = np.zeros(design.width)
        """The design's row where every term is 0."""
        self.origin[: 1 + len(design.dense)] = np.append(1, -design.center / design.scale)

    @cached_property
    def estimates(self) -> Floats:
        coefficients = self.estimated.coefficients
        return self._converted(coefficients, coefficients @ self.origin)

    @cached_property
    def separated(self) -> Flags:
        separated = self.estimated.separated.reshape(self.estimates.shape).copy()
        if self.estimated.runaway is not None:
            separated[:, 0] = self.estimated.runaway.moves(self._intercepts)
        return separated

    @cached_property
    def errors(self) -> Floats:
        """NaN where there is none."""
        covariance = self.estimated.covariance
        if covariance is None:
            return np.full_like(self.estimates, np.nan)
        errors = self._converted(np.sqrt(covariance.variances()), np.sqrt(covariance.of(self._intercepts)))
        errors[self.separated] = np.nan
        return errors

    def coefficients(self, withheld: Flags) -> list[Coefficient]:
        """`withheld` marks the terms that get no test and no interval."""
        order, estimated = self._order, self.estimated
        estimates = self.estimates[:, order]
        ratios = np.exp(estimates) if estimated.objective.likelihood.canonical else np.full_like(estimates, np.nan)
        names = [self.names[column] for column in order]
        rows = wald_rows(estimated, self.equations, names, estimates, self.errors[:, order], withheld[:, order])
        more = zip(figures(ratios.ravel()), self.separated[:, order].ravel().tolist(), strict=True)
        return [
            Coefficient.model_validate(row | {"odds_ratio": ratio, "separated": separated})
            for row, (ratio, separated) in zip(rows, more, strict=True)
        ]

    def covariance(self) -> CovarianceMatrix | None:
        if self.estimated.covariance is None:
            return None
        change = np.diag(1 / self._scales)
        change[0] = self.origin
        change = np.kron(np.eye(len(self.equations)), change[self._order])
        matrix = change @ self.estimated.covariance.matrix() @ change.T
        separated = self.separated[:, self._order].ravel()
        matrix[separated] = matrix[:, separated] = np.nan
        prefixes = ["" if label is None else f"{label_text(label)}:" for label in self.equations]
        names = [prefix + self.names[column] for prefix in prefixes for column in self._order]
        return CovarianceMatrix(terms=names, matrix=figures(matrix))

    @cached_property
    def _intercepts(self) -> Floats:
        """Each equation's intercept, as a combination of the parameters."""
        equations = len(self.equations)
        return (np.eye(equations)[:, :, None] * self.origin).reshape(equations, -1)

    def _converted(self, standardized: Floats, intercepts: Floats) -> Floats:
        converted = standardized.reshape(len(intercepts), -1) / self._scales
        converted[:, 0] = intercepts
        return converted


def wald_rows(
    estimated: Estimated, classes: list[Any], names: list[str], estimates: Floats, errors: Floats, withheld: Flags
) -> Iterator[dict[str, Any]]:
    """The fields of an `Estimate`, from arrays of classes by names."""
    z, p_values, lows, highs = wald_figures(estimates, np.where(withheld, np.nan, errors), estimated.degrees)
    if not estimated.has_p_values or estimated.degrees == 0:
        z = p_values = np.full_like(estimates, np.nan)
    statistics = np.stack([estimates, errors, z, p_values, lows, highs], axis=2)
    keys = ("class", "term", "estimate", "std_error", "z", "p_value", "ci_low", "ci_high")
    for label, rows in zip(classes, figures(statistics), strict=True):
        for name, row in zip(names, rows, strict=True):
            yield dict(zip(keys, [label, name, *row], strict=True))
