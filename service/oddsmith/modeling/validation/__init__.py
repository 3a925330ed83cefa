"""Cross-validation: how estimators do on rows that they did not learn from."""

from oddsmith.modeling.validation.answers import CrossValidation
from oddsmith.modeling.validation.options import CvOptions
from oddsmith.modeling.validation.validating import cross_validate

__all__ = ["CrossValidation", "CvOptions", "cross_validate"]
