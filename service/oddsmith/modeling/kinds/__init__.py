"""The one table of kinds. A new kind adds its spec here, and its scorer if that is new."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from oddsmith.modeling.kinds.generative.counting import Counting, CountingScorer
from oddsmith.modeling.kinds.generative.lda import Lda, LdaScorer
from oddsmith.modeling.kinds.generative.naive_bayes import NaiveBayes
from oddsmith.modeling.kinds.generative.naive_bayes_scorer import NaiveBayesScorer
from oddsmith.modeling.kinds.generative.qda import Qda, QdaScorer
from oddsmith.modeling.kinds.parameters import AnyParameters
from oddsmith.modeling.kinds.regression.estimators import BayesianLogistic, Cloglog, Logistic, Probit, Softmax
from oddsmith.modeling.kinds.regression.scorers import BinaryScorer, PosteriorScorer, SoftmaxScorer

AnyEstimator = Annotated[
    Logistic | Probit | Cloglog | Softmax | BayesianLogistic | Lda | Qda | NaiveBayes | Counting,
    Field(discriminator="kind"),
]
AnyScorer = Annotated[
    BinaryScorer | PosteriorScorer | SoftmaxScorer | LdaScorer | QdaScorer | NaiveBayesScorer | CountingScorer,
    Field(discriminator="form"),
]


def _spelt_out(given: Any) -> Any:
    return {"kind": given} if isinstance(given, str) else given


EstimatorOption = Annotated[AnyEstimator, BeforeValidator(_spelt_out, json_schema_input_type=str | AnyEstimator)]

__all__ = ["AnyEstimator", "AnyParameters", "AnyScorer", "EstimatorOption", "Logistic", "Softmax"]
