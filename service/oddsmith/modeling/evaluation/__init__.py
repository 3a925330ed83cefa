"""How good a model's probabilities and labels are, on a labelled table."""

from oddsmith.modeling.evaluation.answers import Evaluation
from oddsmith.modeling.evaluation.evaluating import evaluate
from oddsmith.modeling.evaluation.options import EvaluateOptions

__all__ = ["EvaluateOptions", "Evaluation", "evaluate"]
