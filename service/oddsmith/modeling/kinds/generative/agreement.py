"""Whether the `parameters` in a model file's summary are those that its scorer implies."""

from math import isclose
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel

from oddsmith.modeling.kinds.base import Reported
from oddsmith.modeling.kinds.parameters import ClassPriors
from oddsmith.modeling.stored import require
from oddsmith.stats.arrays import Floats

TOLERANCE = 1e-9
"""Far above the rounding by which machines differ, and far below what a report shows."""
SMALLEST = np.finfo(np.float64).tiny

Parameters = TypeVar("Parameters", bound=ClassPriors)


def reported_parameters(reported: Reported, expected: type[Parameters]) -> Parameters:
    parameters = reported.parameters
    if not isinstance(parameters, expected) or reported.kind != parameters.kind:
        raise ValueError(
            f"`estimator` and `parameters` are not both of the kind {expected.model_fields['kind'].default}"
        )
    require(not reported.findings.coefficients, "a generative model has no `coefficients`")
    return parameters


def require_same(given: Any, expected: Any, where: str = "parameters") -> None:
    """For figures that are worked out from the stored ones with no loss of digits."""
    if given == expected:
        return
    if isinstance(expected, BaseModel) and isinstance(given, BaseModel):
        require_same(dict(given), dict(expected), where)
    elif isinstance(expected, dict) and isinstance(given, dict) and given.keys() == expected.keys():
        for key, value in expected.items():
            require_same(given[key], value, f"{where}.{key}")
    elif isinstance(expected, list) and isinstance(given, list) and len(given) == len(expected):
        for at, value in enumerate(expected):
            require_same(given[at], value, f"{where}[{at}]")
    else:
        are_figures = isinstance(given, float) and isinstance(expected, float)
        require(are_figures and isclose(given, expected, rel_tol=TOLERANCE, abs_tol=SMALLEST), f"`{where}` differs")


def require_close(given: Floats, expected: Floats, sizes: Floats | float, what: str) -> None:
    """For figures that are sums, whose rounding is in proportion to the `sizes` of what was added."""
    require((np.abs(given - expected) <= TOLERANCE * sizes).all(), what)
