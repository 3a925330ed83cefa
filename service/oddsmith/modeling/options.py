"""The options of /train."""

from oddsmith.modeling.kinds import EstimatorOption
from oddsmith.modeling.recipe import Recipe


class TrainOptions(Recipe):
    estimator: EstimatorOption | None = None
    """A kind, or an object with `kind` and that kind's options. By default logistic, or softmax for more classes."""
