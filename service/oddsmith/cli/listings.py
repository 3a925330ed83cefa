"""The tables that only the command line prints: lists of stored things, a dataset's columns, and a frame's top."""

from collections.abc import Sequence

import polars as pl

from oddsmith.display import wording
from oddsmith.display.blocks import Column, Document, Facts, Grid, figures, remarks, texts, warnings
from oddsmith.display.evaluations import metric_columns
from oddsmith.operations.schemas import AliasMove, Dataset, DatasetEntry, EvaluationEntry, JobEntry, ModelEntry
from oddsmith.tables import ColumnProfile

PREVIEW_ROWS = 10


def describe_models(entries: Sequence[ModelEntry]) -> Document:
    return _listing(
        "No models. `oddsmith train` makes one.",
        texts("Model", (entry.model for entry in entries)),
        texts("Kind", (entry.kind for entry in entries)),
        texts("Target", (entry.target for entry in entries)),
        figures("Rows", (entry.rows for entry in entries)),
        texts("Created", (wording.moment(entry.created_at) for entry in entries)),
        remarks("Aliases", (", ".join(entry.aliases) for entry in entries)),
    )


def describe_moves(moves: Sequence[AliasMove]) -> Document:
    return _listing(
        "No moves.",
        texts("Moved", (wording.moment(move.moved_at) for move in moves)),
        texts("From", (str(move.previous or "(none)") for move in moves)),
        texts("To", (str(move.version or "(deleted)") for move in moves)),
    )


def describe_evaluations(entries: Sequence[EvaluationEntry]) -> Document:
    return _listing(
        "No reports. `oddsmith evaluate` and `oddsmith cv` make them.",
        texts("ID", (entry.id for entry in entries)),
        texts("Kind", (entry.kind for entry in entries)),
        remarks("Models", (wording.labels(entry.models, 3) for entry in entries)),
        figures("Rows", (entry.rows for entry in entries)),
        *metric_columns([entry.metrics for entry in entries], ("log_loss", "roc_auc")),
        texts("Created", (wording.moment(entry.created_at) for entry in entries)),
    )


def describe_datasets(entries: Sequence[DatasetEntry]) -> Document:
    return _listing(
        "No datasets. `oddsmith datasets upload` stores one.",
        texts("ID", (entry.id for entry in entries)),
        figures("Rows", (entry.rows for entry in entries)),
        figures("Columns", (entry.column_count for entry in entries)),
        figures("Bytes", (entry.bytes for entry in entries)),
        texts("Created", (wording.moment(entry.created_at) for entry in entries)),
        remarks("Name", (entry.name for entry in entries)),
    )


def describe_jobs(entries: Sequence[JobEntry]) -> Document:
    return _listing(
        "No jobs. --job and --detach start them.",
        texts("ID", (entry.id for entry in entries)),
        texts("Kind", (entry.kind for entry in entries)),
        texts("Status", (entry.status for entry in entries)),
        figures("Done", (entry.progress for entry in entries), "{:.0%}".format),
        texts("Created", (wording.moment(entry.created_at) for entry in entries)),
        remarks("Error", (entry.error.code if entry.error else None for entry in entries)),
    )


def _listing(when_empty: str, first: Column, *others: Column | None) -> Document:
    return Document.of("", Grid.of("", first, *others)) if first.cells else Document.of(when_empty)


def describe_dataset(dataset: Dataset) -> Document:
    columns = dataset.columns
    return Document.of(
        f"Dataset {dataset.id}",
        Facts.of("", {"Name": dataset.name, "Rows": wording.number(dataset.rows)}),
        warnings(dataset.warnings),
        Grid.of(
            "",
            texts("Column", (column.name for column in columns)),
            texts("Type", (column.type or "unreadable" for column in columns)),
            figures("Missing", (column.missing for column in columns)),
            texts("Values", map(_values, columns)),
        ),
    )


def _values(column: ColumnProfile) -> str:
    if column.problem or column.dropped:
        return f"Left out. {column.dropped.detail}" if column.dropped else str(column.problem)
    if column.distinct is not None:
        return f"{wording.counted(column.distinct, 'level')}: {wording.labels(column.levels[:8])}" + (
            ", ..." if column.distinct > 8 else ""
        )
    return " to ".join(
        end if isinstance(end, str) else f"{end:,.10g}" for end in (column.min, column.max) if end is not None
    )


def describe_frame(frame: pl.DataFrame) -> Document:
    note = f"The first {PREVIEW_ROWS} of {frame.height:,} rows. --output FILE writes them all."
    numbers = Column("Row", [str(row + 1) for row in range(min(frame.height, PREVIEW_ROWS))], numeric=True)
    columns = map(_frame_column, frame.head(PREVIEW_ROWS))
    return Document.of("", Grid.of("", numbers, *columns, note=note if frame.height > PREVIEW_ROWS else ""))


def _frame_column(series: pl.Series) -> Column | None:
    if series.dtype.is_float():
        return figures(series.name, series.to_list())
    cells = ["" if cell is None else wording.label(cell) for cell in series.to_list()]
    return Column(series.name, cells, series.dtype.is_numeric()) if any(cells) else None
