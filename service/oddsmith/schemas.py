"""What all options and answers share."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from oddsmith.errors import InvalidInput, Place, suggest

Label = bool | int | float | str
"""A class or a level, in the type that it was trained with."""


def label_text(label: Label) -> str:
    """A label as it is written in a term's name or as a JSON key."""
    return str(label).lower() if isinstance(label, bool) else str(label)


def listed(names: Sequence[str], most: int = 8) -> str:
    """Names for a sentence, quoted, and cut short when there are many."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f"'{name}'" for name in names[:most]) + more


def omitted(default: Any = None, **constraints: Any) -> Any:
    """A field that answers leave out while it has its default."""
    # Pydantic would deep-copy a list for every instance, which a table of many columns notices.
    made = {"default_factory": default.copy} if isinstance(default, list) else {"default": default}
    return Field(**made, exclude_if=lambda value: value == default, **constraints)


class Answer(BaseModel):
    """Something that Oddsmith reports. A field's docstring is its description in OpenAPI."""

    model_config = ConfigDict(
        frozen=True, use_attribute_docstrings=True, populate_by_name=True, serialize_by_alias=True
    )


class Options(Answer):
    """Something that a caller asks for."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Validate `given`, in which a null stands for the option's default."""
        known = cls._names()
        try:
            return cls.model_validate({k: v for k, v in given.items() if v is not None or k not in known})
        except ValidationError as error:
            detail, places = describe_faults(error)
            raise InvalidInput("invalid_option", detail, places) from None

    @classmethod
    def _names(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown(cls, given: Any) -> Any:
        if isinstance(given, dict):
            for name in given.keys() - cls.model_fields.keys():
                if name not in cls._names():
                    message = f"Unknown option '{str(name)[:100]}'.{suggest(str(name), cls._names())}"
                    raise PydanticCustomError("unknown_option", "{message}", {"message": message})
        return given


def describe_faults(error: ValidationError) -> tuple[str, list[Place]]:
    """A failed validation as an error's detail and places, with none of the input in them."""
    places = [_place(fault) for fault in error.errors(include_input=False, include_url=False)]
    return " ".join(f"{place['pointer']}: {place['detail']}".lstrip(": ") for place in places[:3]), places


def _place(fault: ErrorDetails) -> Place:
    pointer = "".join("/" + str(step)[:100].replace("~", "~0").replace("/", "~1") for step in fault["loc"])
    message = fault["msg"].removeprefix("Value error, ")[:500]
    return Place(pointer=pointer, detail=message if message.endswith((".", "?")) else f"{message}.")


class Notice(Answer):
    """A warning: the work succeeded, but its reader should know this."""

    code: str
    message: str
    columns: list[str] = []


class RowCounts(Answer):
    given: int
    used: int
    without_target: int = omitted(0)
    """Rows whose target is empty."""
    incomplete: int = omitted(0)
    """Rows left out for a missing cell."""
    zero_weight: int = omitted(0)
    """Rows whose weight is 0."""
