"""What all options and answers share."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Self, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from oddsmith.errors import MAX_PLACES, InvalidInput, Place, TableWarning, suggest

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
    made = {"default_factory": default.copy} if isinstance(default, list | dict) else {"default": default}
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
        stated = {name: value for name, value in given.items() if value is not None or name not in _fields(cls)}
        try:
            return cls.model_validate(stated, context=cls)
        except ValidationError as error:
            detail, places = describe_faults(error, stated)
            raise InvalidInput("invalid_option", detail, places) from None

    @model_validator(mode="before")
    @classmethod
    def _check_names(cls, given: Any, info: ValidationInfo) -> Any:
        """Refuse an unknown option, and take a lone name as a list of one."""
        if not isinstance(given, dict):
            return given
        for name in given.keys() - _fields(cls).keys() - cls.model_fields.keys():
            request = info.context if isinstance(info.context, type) else cls
            message = f"Unknown option '{str(name)[:100]}'.{_hint(str(name), cls, request)}"
            raise PydanticCustomError("unknown_option", "{message}", {"message": message})
        return given | {name: [given[name]] for name in _lists(cls) if isinstance(given.get(name), str)}


@cache
def _fields(options: type[Options]) -> dict[str, Any]:
    return {field.alias or name: field.annotation for name, field in options.model_fields.items()}


@cache
def _lists(options: type[Options]) -> list[str]:
    def is_list(annotation: Any) -> bool:
        members = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else [annotation]
        return all(get_origin(member) is list or member is NoneType for member in members)

    return [name for name, annotation in _fields(options).items() if is_list(annotation)]


def _hint(name: str, among: type[Options], request: type[Options]) -> str:
    """Where in the request the name belongs, else the nearest name here, else all the names here."""
    if among is not request and name in _fields(request):
        return " It goes at the top level."
    for option, annotation in _fields(among).items():
        if relation := _relation(name, annotation):
            return f" It {relation} `{option}`."
    return suggest(name, _fields(among)) or f" The options here are {', '.join(sorted(_fields(among)))}."


def _relation(name: str, annotation: Any) -> str | None:
    if get_origin(annotation) is Literal:
        return "is a value of" if name in get_args(annotation) else None
    if isinstance(annotation, type) and issubclass(annotation, Options):
        inner = _fields(annotation)
        return "goes inside" if name in inner or any(_relation(name, each) for each in inner.values()) else None
    return next(filter(None, (_relation(name, member) for member in get_args(annotation))), None)


def describe_faults(error: ValidationError, given: Any = None) -> tuple[str, list[Place]]:
    """A failed validation as an error's detail and places, with none of the input in them."""
    faults = error.errors(include_input=False, include_url=False)
    places = [_place(fault, given) for fault in faults[:MAX_PLACES]]
    return " ".join(f"{place['pointer']}: {place['detail']}".lstrip(": ") for place in places[:3]), places


def _place(fault: ErrorDetails, given: Any) -> Place:
    steps = fault["loc"] if given is None else _steps_within(given, fault)
    pointer = "".join("/" + str(step)[:100].replace("~", "~0").replace("/", "~1") for step in steps)
    message = fault["msg"].removeprefix("Value error, ")[:700]
    return Place(pointer=pointer, detail=message if message.endswith((".", "?")) else f"{message}.")


def _steps_within(given: Any, fault: ErrorDetails) -> Iterator[str | int]:
    """The fault's location, less the names that Pydantic gives to the members of unions."""
    for depth, step in enumerate(fault["loc"], 1):
        if step in (given if isinstance(given, Mapping) else range(len(given)) if isinstance(given, list) else ()):
            given = given[step]
            yield step
        elif fault["type"] == "missing" and depth == len(fault["loc"]):
            yield step


class Notice(Answer):
    """A warning: the work succeeded, but its reader should know this."""

    code: str
    message: str
    columns: list[str] = []


def warn_caller(notices: Iterable[Notice]) -> None:
    """Issue each as a Python warning, at the line that called the function that calls this one."""
    for notice in notices:
        warnings.warn(TableWarning(notice.code, notice.message), stacklevel=3)


class RowCounts(Answer):
    given: int
    used: int
    without_target: int = omitted(0)
    """Rows whose target is empty."""
    incomplete: int = omitted(0)
    """Rows left out for a missing cell."""
    zero_weight: int = omitted(0)
    """Rows whose weight is 0."""
