"""The one table of kinds. A new kind adds its spec here, and its scorer if that is new."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from oddsmith.modeling.kinds.regression.estimators import BayesianLogistic, Cloglog, Logistic, Probit, Softmax
from oddsmith.modeling.kinds.regression.scorers import BinaryScorer, PosteriorScorer, SoftmaxScorer

AnyEstimator = Annotated[Logistic | Probit | Cloglog | Softmax | BayesianLogistic, Field(discriminator="kind")]
AnyScorer = Annotated[BinaryScorer | PosteriorScorer | SoftmaxScorer, Field(discriminator="form")]
AnyParameters = dict[str, Any]


def _spelt_out(given: Any) -> Any:
    return {"kind": given} if isinstance(given, str) else given


EstimatorOption = Annotated[AnyEstimator, BeforeValidator(_spelt_out, json_schema_input_type=str | AnyEstimator)]

__all__ = ["AnyEstimator", "AnyParameters", "AnyScorer", "EstimatorOption", "Logistic", "Softmax"]
