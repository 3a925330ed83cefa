"""Probabilistic classification, as a service and as a library."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from oddsmith.client import Client
    from oddsmith.errors import OddsmithError
    from oddsmith.library import compare, cross_validate, evaluate, load, sample, train
    from oddsmith.modeling.model import Model

__all__ = ["Client", "Model", "OddsmithError", "compare", "cross_validate", "evaluate", "load", "sample", "train"]

_HOMES = {"Client": "client", "Model": "modeling.model", "OddsmithError": "errors"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command line starts without NumPy and Polars.
    if name not in __all__:
        raise AttributeError(f"module 'oddsmith' has no attribute '{name}'")
    globals()[name] = found = getattr(import_module(f"oddsmith.{_HOMES.get(name, 'library')}"), name)
    return found


def __dir__() -> list[str]:
    return __all__
