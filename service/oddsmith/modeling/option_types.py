"""Types that options in several places share."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field, ValidatorFunctionWrapHandler, WrapValidator

from oddsmith.schemas import label_text

SHARE_TOLERANCE = 0.011
"""Shares that were rounded, such as three of 0.33, still count as summing to 1."""


def one_message(message: str) -> WrapValidator:
    """For a union, in place of a complaint from each of its members."""

    def check(given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(given)
        except ValueError:
            raise ValueError(message) from None

    return WrapValidator(check)


def _keys_as_text(given: Any) -> Any:
    return {label_text(key): value for key, value in given.items()} if isinstance(given, Mapping) else given


Entry = TypeVar("Entry")
ByLabel = Annotated[dict[str, Entry], BeforeValidator(_keys_as_text)]
"""Keyed by class. In Python the keys may be the labels themselves."""

Share = Annotated[float, Field(gt=0, lt=1)]
Shares = ByLabel[Share] | list[Share]
