"""The extra header rows of Qualtrics and SurveyMonkey exports."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, repeat, takewhile, zip_longest

from oddsmith.tables.formats.rows import Row, joined_names
from oddsmith.tables.types.numerals import looks_like_number

_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']\s*:""")
_QUALTRICS_TITLES = {
    ("StartDate", "Start Date"),
    ("EndDate", "End Date"),
    ("RecordedDate", "Recorded Date"),
    ("ResponseId", "Response ID"),
    ("ResponseID", "ResponseID"),
    ("V1", "ResponseID"),
}
"""Columns that Qualtrics adds to every survey, and what stands below their names."""
_RESPONDENT_ID = re.compile(r"(?i)respondent[ _]?id")
_SINGLE_ANSWER = ("Response", "Open-Ended Response")
"""What SurveyMonkey writes below a question that has one column."""


def qualtrics_rows(names: Row, below: Sequence[Row]) -> int:
    """How many of the rows below the names hold Qualtrics' question texts and import ids."""
    for count, row in enumerate(below[:2], 1):
        filled = [cell for cell in row if cell]
        if filled and 2 * sum(bool(_IMPORT_ID.match(cell)) for cell in filled) > len(filled):
            return count
    is_repeat = bool(below) and list(below[0]) == list(names)
    return int(bool(below) and not is_repeat and not _QUALTRICS_TITLES.isdisjoint(zip(names, below[0], strict=False)))


def qualtrics_names(names: Row, questions: Row) -> list[str]:
    """Qualtrics may give several columns one name, and tell them apart only by their questions."""
    uses = Counter(names)
    pairs = zip(names, chain(questions, repeat("")), strict=False)
    return [f"{name} - {question}" if name and uses[name] > 1 else name for name, question in pairs]


def surveymonkey_names(rows: Sequence[Row]) -> list[str] | None:
    """The columns' names, if the first two rows are SurveyMonkey's questions and their choices."""
    if len(rows) < 2 or not any(rows[0]) or not _has_choices(rows[0], rows[1], rows[2:]):
        return None
    return joined_names(rows[0], ["" if choice in _SINGLE_ANSWER else choice for choice in rows[1]])


def _has_choices(questions: Row, choices: Row, answers: Sequence[Row]) -> bool:
    # A column about a treatment's outcome may have the value Response, but then has it more than once.
    marks = [
        position
        for position, cell in enumerate(choices)
        if cell in _SINGLE_ANSWER and not any(cell in row[position : position + 1] for row in answers)
    ]
    has_no_id = bool(choices) and not choices[0]
    if has_no_id and _RESPONDENT_ID.fullmatch(questions[0]):
        # With no such mark, choices show by standing where the questions leave a gap.
        spans_gap = any(choice and not heading for heading, choice in zip_longest(questions, choices))
        return bool(marks) or spans_gap
    leading = takewhile(lambda cell: cell not in _SINGLE_ANSWER, choices)
    if len(marks) < 2 - has_no_id or any(leading):
        return False
    return len(marks) > 1 or (len(answers) > 1 and not any(map(looks_like_number, choices)))
