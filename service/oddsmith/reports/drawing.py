"""A stored answer's page, as a task for a child process: plots are slow to draw, and an answer can be large."""

from oddsmith.operations.schemas import AnyReport, StoredCrossValidation, StoredEvaluation, StoredModel
from oddsmith.operations.tasks import Outcome, Task
from oddsmith.progress import Progress


def draw_model(task: Task, _progress: Progress) -> Outcome:
    model = StoredModel.model_validate_json(task.content.read())
    return _page(task, model, f"{model.name}-{model.version}")


def draw_report(task: Task, _progress: Progress) -> Outcome:
    report = AnyReport.model_validate_json(task.content.read()).root
    return _page(task, report, f"{report.kind}-{report.id}")


def _page(task: Task, answer: StoredModel | StoredEvaluation | StoredCrossValidation, stem: str) -> Outcome:
    """The value is a name for the page's file."""
    from oddsmith.reports.documents import report_html  # the server imports this module, but needs no matplotlib

    html = report_html(answer, root=task.options["root"])
    return Outcome(body=task.workspace.keep(html.encode()), value=stem)
