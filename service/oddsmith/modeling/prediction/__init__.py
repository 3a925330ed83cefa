"""A row's way to its prediction."""

from oddsmith.modeling.prediction.inputs import check_scored, input_schema, read_inputs
from oddsmith.modeling.prediction.predictions import Predictions, Tally
from oddsmith.modeling.prediction.predictor import Predictor, predict
from oddsmith.modeling.prediction.schemas import Prediction, PredictionList, PredictOptions

__all__ = [
    "PredictOptions",
    "Prediction",
    "PredictionList",
    "Predictions",
    "Predictor",
    "Tally",
    "check_scored",
    "input_schema",
    "predict",
    "read_inputs",
]
