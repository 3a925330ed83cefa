"""How flags become the API's options. They are only gathered here: the API's own schemas validate them."""

import inspect
import json
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from oddsmith.errors import InvalidInput, OddsmithError

Setting = tuple[Sequence[str], Any]
"""The path to an option, such as `decision`, `threshold`, and its value."""
Command = Callable[..., None]


class Flag(NamedTuple):
    spelling: str
    """Its names, then the placeholder for its value unless it is a switch: `-t --target COLUMN`."""
    help: str
    read: Callable[[list[str]], Iterable[Setting]]
    """From each value that the flag was given."""
    path: str = ""
    """The one option that it sets, if so, for messages to call by the flag's name."""

    @property
    def names(self) -> list[str]:
        return [word for word in self.spelling.split() if word.startswith("-")]

    @property
    def parameter(self) -> inspect.Parameter:
        placeholder = self.spelling.split()[len(self.names) :]
        option = typer.Option(*self.names, metavar=" ".join(placeholder) or None, help=self.help)
        annotation = Annotated[list[str] | None, option] if placeholder else Annotated[bool, option]
        name = "flag_" + _option_name(self.spelling)
        return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def value(spelling: str, help: str, read: Callable[[str], Any] = str, path: str = "") -> Flag:
    path = path or _option_name(spelling)
    return Flag(spelling, help, lambda texts: [(path.split("."), read(texts[-1]))], path)


def several(spelling: str, help: str, read: Callable[[list[str]], Any] | None = None, path: str = "") -> Flag:
    """A flag that may be repeated. By default its values are names."""
    path = path or _option_name(spelling)
    return Flag(spelling, help, lambda texts: [(path.split("."), (read or names)(texts))], path)


def switch(spelling: str, help: str) -> Flag:
    path = _option_name(spelling)
    return Flag(spelling, help, lambda _: [([path], True)], path)


def _option_name(spelling: str) -> str:
    return next(word for word in spelling.split() if word.startswith("--"))[2:].replace("-", "_")


def names(texts: Iterable[str]) -> list[Any]:
    """Separated by commas; or as JSON, in which a name may have a comma."""
    found: list[Any] = []
    for text in texts:
        given = json_or_text(text) if _looks_like_json(text) else [name for name in text.split(",") if name.strip()]
        found += given if isinstance(given, list) else [given]
    return found


def json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        if _looks_like_json(text):
            detail = f"{text[:60]} is not valid JSON. Put its text in double quotes, and all of it in single ones."
            raise InvalidInput("invalid_option", detail) from None
        return text


def _looks_like_json(text: str) -> bool:
    return text.lstrip().startswith(("{", '["', "[[", "[{"))


def pair(text: str, form: str) -> tuple[str, str]:
    name, equals, given = text.partition("=")
    if not equals:
        raise InvalidInput("invalid_option", f"'{text[:60]}' has no '='. Write {form}.")
    return name, given


def _assignments(texts: list[str]) -> Iterator[Setting]:
    for text in texts:
        name, given = pair(text, "--set NAME=VALUE")
        top, *below = name.split(".")
        if top == "columns" and below:  # a column's name may have dots of its own
            below = ".".join(below).rsplit(".", 1)
        yield [top.replace("-", "_"), *below], json_or_text(given)


def _from_files(paths: list[str]) -> Iterator[Setting]:
    for path in paths:
        try:
            options = json.loads(Path(path).read_bytes())
            yield from (([name], given) for name, given in options.items())
        except OSError as error:
            raise InvalidInput("invalid_option", f"Cannot open '{path}': {error.strerror}.") from None
        except (ValueError, RecursionError, AttributeError):
            raise InvalidInput("invalid_option", f"'{path}' does not hold a JSON object of options.") from None


FROM_FILE = Flag("--options FILE", "Options as a JSON object. Flags override them.", _from_files)
ANY_OPTION = Flag("-s --set NAME=VALUE", "Any option of the API, such as decision.threshold=0.3.", _assignments)


def gather(flags: Sequence[Flag], given: Mapping[str, Any]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for flag in flags:
        texts = given[flag.parameter.name]
        if isinstance(texts, list) and "" in texts:  # most often a shell variable that was never set
            raise InvalidInput("invalid_option", f"{flag.names[-1]} is empty. Give it a value, or leave it out.")
        for path, setting in flag.read(texts) if texts else ():
            options = _with(options, path, setting)
    return {name: setting for name, setting in options.items() if setting is not None}


def _with(option: Any, path: Sequence[str], setting: Any) -> Any:
    """`option`, with `setting` at `path`. Each item of a list gets it, and a bare kind becomes an object to hold it."""
    if not path:
        return setting
    if isinstance(option, list):
        return [_with(item, path, setting) for item in option]
    members = option if isinstance(option, dict) else {} if option is None else {"kind": option}
    return members | {path[0]: _with(members.get(path[0]), path[1:], setting)}


def with_flags(*flags: Flag) -> Callable[[Command], Command]:
    """Put the flags in place of the command's parameter `options`, which then receives what they set."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            own = {name: argument for name, argument in given.items() if not name.startswith("flag_")}
            try:
                command(options=gather([FROM_FILE, *flags, ANY_OPTION], given), **own)
            except OddsmithError as error:
                error.detail = _in_flags(error.detail, flags)
                raise

        added = [flag.parameter for flag in (*flags, ANY_OPTION, FROM_FILE)]
        parameters = [
            parameter
            for original in inspect.signature(command).parameters.values()
            for parameter in (added if original.name == "options" else [original])
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return run

    return decorate


def _in_flags(detail: str, flags: Sequence[Flag]) -> str:
    """A message of the API, with each option that it names spelt as its flag."""
    detail = re.sub(r"(?<=`columns` to )\{.*?\}\}", lambda match: shlex.quote(match[0]), detail)
    for flag in sorted((flag for flag in flags if flag.path), key=lambda flag: -len(flag.path)):
        steps = flag.path.split(".")
        pointer = r"(?<!\S)/" + r"/(?:[^\s/]+/)*".join(steps) + r"(?:/\S*)?(?=: )"
        detail = re.sub(f"{pointer}|`{steps[-1]}`", flag.names[-1], detail)
    return re.sub(r"(--[\w-]+): Field required\.", r"\1 is required.", detail)
