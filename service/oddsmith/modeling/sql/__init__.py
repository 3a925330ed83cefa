"""A model as one SELECT, which scores a table inside its database."""

from oddsmith.modeling.sql.dialects import DialectName
from oddsmith.modeling.sql.statement import select_statement

__all__ = ["DialectName", "select_statement"]
