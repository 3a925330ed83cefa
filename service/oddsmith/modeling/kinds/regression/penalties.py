"""The penalties and priors of a regression, and what each adds to the objective."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Discriminator, Field, Tag
from scipy.sparse import csc_array

from oddsmith.modeling.terms import Terms
from oddsmith.schemas import Options, omitted
from oddsmith.stats.objective import Penalty


class Shrinkage(Options):
    """Added to the summed negative log-likelihood, over the slopes b of terms divided by their standard deviation.

    `l2` is S·½‖b‖², `l1` is S·‖b‖₁, and `elastic_net` mixes them by `l1_ratio`.
    """

    kind: Literal["l1", "l2", "elastic_net"]
    strength: Annotated[float, Field(ge=0, le=1e18)] | Literal["cv"] = "cv"
    """S, or `cv` to choose it by cross-validation."""
    l1_ratio: float = omitted(0.5, ge=0, le=1)
    """The share of `elastic_net` that is `l1`."""
    folds: int = omitted(5, ge=2, le=20)
    """For `cv`."""

    def unit(self, terms: Terms) -> Penalty:
        """One equation's penalty at strength 1."""
        lasso = {"l1": 1.0, "l2": 0.0, "elastic_net": self.l1_ratio}[self.kind]
        deviations = np.append(0, terms.design.deviations[1:])
        return Penalty((1 - lasso) * deviations**2, lasso * deviations)


class NormalPrior(Options):
    """Independent normal priors with mean 0 on the slopes. The intercept's prior is flat."""

    kind: Literal["normal"] = "normal"
    sd: float = Field(2.5, ge=1e-6, le=1e6)
    """For each indicator, and for each standard deviation of a numeric term."""

    def root(self, terms: Terms) -> csc_array:
        """Of the prior's covariance, over the columns of the design."""
        # The design standardises indicators too, when they are dense.
        deviations = self.sd * np.where(terms.indicators, terms.scales, 1)
        slopes = np.arange(len(deviations) + 1)
        return csc_array((deviations, slopes[1:], slopes), (len(slopes), len(deviations)))


class Firth(Options):
    """Firth's bias reduction, whose estimates are finite under separation."""

    kind: Literal["firth"]


def _kind_of(given: Any) -> str:
    if isinstance(given, str):
        return "name"
    kind = given.get("kind") if isinstance(given, dict) else getattr(given, "kind", None)
    return "shrinkage" if kind in ("l1", "l2", "elastic_net") else str(kind)


def _spelt_out(given: Any) -> Any:
    return {"kind": given} if given in ("l1", "l2", "elastic_net", "firth", "normal") else given


PenaltyOption = Annotated[
    Annotated[Literal["auto", "none"], Tag("name")]
    | Annotated[Shrinkage, Tag("shrinkage")]
    | Annotated[NormalPrior, Tag("normal")]
    | Annotated[Firth, Tag("firth")],
    Discriminator(
        _kind_of,
        custom_error_type="penalty",
        custom_error_message="A penalty is `auto`, `none`, or an object whose `kind` is l1, l2, elastic_net, "
        "normal or firth",
    ),
    BeforeValidator(_spelt_out),
]
