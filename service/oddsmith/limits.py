"""How much input Oddsmith takes. Each limit is checked before the memory is spent."""

from pydantic import BaseModel, ConfigDict, PositiveInt

GIB = 1024**3
MAX_OPTION_BYTES = 4 * 1024**2


class Limits(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    max_body_bytes: PositiveInt = 2 * GIB
    """Bytes in one request body, as sent."""
    max_expanded_bytes: PositiveInt = 4 * GIB
    """Bytes in one table after decompression."""
    max_rows: PositiveInt = 50_000_000
    """Rows in one table."""
    max_columns: PositiveInt = 20_000
    """Columns in one table."""
    max_cells: PositiveInt = 600_000_000
    """Rows times columns in one table, and in the columns that a model derives from it."""
    max_nesting: PositiveInt = 16
    """Depth of arrays and objects in JSON."""
    max_classes: PositiveInt = 200
    """Classes in a target."""
    max_design_width: PositiveInt = 12_000
    """Parameters in a regression (terms times classes less one), or terms in a discriminant model."""
    max_folds: PositiveInt = 20_000
    """Fits of one estimator in a cross-validation: folds times repeats, or rows under leave-one-out."""
