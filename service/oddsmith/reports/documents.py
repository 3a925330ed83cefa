"""An answer as one self-contained HTML page."""

from oddsmith.modeling.evaluation import Evaluation
from oddsmith.modeling.summary import ModelSummary
from oddsmith.modeling.validation import CrossValidation
from oddsmith.reports.evaluations import evaluation_report
from oddsmith.reports.models import model_report
from oddsmith.reports.rendering import render
from oddsmith.reports.validations import cross_validation_report


def report_html(answer: ModelSummary | Evaluation | CrossValidation, *, root: str | None = None) -> str:
    """The answer may be the library's or the service's. Given a server's `root` path, it links to other pages."""
    match answer:
        case ModelSummary():
            report = model_report(answer)
        case Evaluation():
            report = evaluation_report(answer)
        case CrossValidation():
            report = cross_validation_report(answer)
    sections = [section for section in report.sections if section.blocks]
    return render("report.html", answer=answer, report=report, sections=sections, root=root)
