"""The pages without plots: what is stored, the forms, and errors."""

from typing import NamedTuple, get_args

from oddsmith.errors import OddsmithError
from oddsmith.modeling.kinds import AnyEstimator
from oddsmith.operations.schemas import (
    CvRequest,
    EvaluateRequest,
    EvaluationEntry,
    ModelEntry,
    Page,
    PredictRequest,
    Problem,
    TrainRequest,
)
from oddsmith.reports.rendering import render
from oddsmith.schemas import Options
from oddsmith.tables import ReadOptions

KINDS = [spec.model_fields["kind"].default for spec in get_args(get_args(AnyEstimator)[0])]
FORMS: dict[str, type[Options]] = {
    "train": TrainRequest,
    "cv": CvRequest,
    "evaluate": EvaluateRequest,
    "predict": PredictRequest,
}


class Option(NamedTuple):
    name: str
    description: str
    reads_table: bool


def home_html(
    models: Page[ModelEntry], evaluations: Page[EvaluationEntry], name: str, version: int | None, root: str
) -> str:
    """Everything stored, with the forms that make models; or one `name`, with the forms that use its `version`."""
    options = {form: _options(schema) for form, schema in FORMS.items()}
    listed = {"models": models, "evaluations": evaluations}
    return render("home.html", **listed, name=name, version=version, kinds=KINDS, options=options, root=root)


def problem_html(error: OddsmithError, root: str) -> str:
    return render("problem.html", problem=Problem.of(error), root=root)


def _options(schema: type[Options]) -> list[Option]:
    return [
        Option(name, " ".join((field.description or "").split()), name in ReadOptions.model_fields)
        for name, field in schema.model_fields.items()
        if name != "dataset"
    ]
