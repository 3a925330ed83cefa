"""`oddsmith models`: stored models and their aliases."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from oddsmith.cli.backends import open_backend
from oddsmith.cli.files import Destination, read_file
from oddsmith.cli.parameters import REF_HELP, AsJson, Force, Limit, Output, Ref, Url, group
from oddsmith.cli.printing import remark, show
from oddsmith.errors import InvalidInput

AliasRef = Annotated[str, typer.Argument(metavar="NAME@ALIAS", help="Such as risk@production.")]


def list_models(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="Only this name's versions.")] = None,
    limit: Limit = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List the stored versions, newest first."""
    from oddsmith.cli.listings import describe_models

    with open_backend(url) as backend:
        entries = backend.list_models(name, limit)
    show(entries, None if as_json else describe_models(entries))


commands = typer.Typer()
models = group(commands, "models", "List, show, promote, export and delete models.", list_models)


@models.command("show")
def show_model(ref: Ref, as_json: AsJson = False, url: Url = None) -> None:
    """Print a model's summary."""
    with open_backend(url) as backend:
        model = backend.get_model(ref)
    show(model, None if as_json else model.describe())


@models.command()
def report(ref: Ref, output: Output = None, force: Force = False, url: Url = None) -> None:
    """Write a model's HTML report, by default to NAME-VERSION.html."""
    with open_backend(url) as backend:
        model = backend.get_model(ref)
    Destination(output or Path(f"{model.name}-{model.version}.html"), force).write_report(model)


@models.command()
def compare(
    refs: Annotated[list[str], typer.Argument(metavar="REF...", help=REF_HELP)],
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Test nested regressions by their likelihood ratio."""
    if len(refs) < 2:
        raise typer.BadParameter("Name two models or more.")
    with open_backend(url) as backend:
        comparison = backend.compare(refs)
    show(comparison, None if as_json else comparison.describe())


@models.command()
def promote(
    ref: Ref,
    alias: Annotated[str, typer.Argument(metavar="ALIAS")] = "production",
    expect: Annotated[
        int | None,
        typer.Option(min=0, metavar="VERSION", help="Only if the alias is at this version now (0: at none)."),
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Point an alias at a version. To roll back, promote an earlier one."""
    with open_backend(url) as backend:
        moved = backend.promote(ref, alias, expect=expect)
    if as_json:
        show(moved, None)
    else:
        remark(f"{moved.name}@{moved.alias} points at {moved.model}.")


@models.command()
def history(ref: AliasRef, limit: Limit = None, as_json: AsJson = False, url: Url = None) -> None:
    """List an alias's moves, newest first."""
    from oddsmith.cli.listings import describe_moves

    with open_backend(url) as backend:
        moves = backend.alias_history(*_name_and_alias(ref), limit)
    show(moves, None if as_json else describe_moves(moves))


@models.command()
def unalias(ref: AliasRef, url: Url = None) -> None:
    """Delete an alias. Its version stays."""
    with open_backend(url) as backend:
        backend.delete_alias(*_name_and_alias(ref))
    remark(f"Deleted the alias {ref}.")


@models.command()
def export(
    ref: Ref,
    output: Output = None,
    format: Annotated[
        Literal["json", "sql"] | None, typer.Option(help="By default sql for a .sql file or a --dialect, else json.")
    ] = None,
    dialect: Annotated[Literal["postgres", "sqlite"] | None, typer.Option(help="By default postgres.")] = None,
    table: Annotated[str | None, typer.Option(metavar="NAME", help="The table to score. By default `data`.")] = None,
    force: Force = False,
    url: Url = None,
) -> None:
    """Print the portable model file, or a SELECT that scores a table."""
    destination = Destination(output, force)
    as_sql = format == "sql" if format else dialect or table or (output and output.suffix.lower() == ".sql")
    with open_backend(url) as backend:
        if as_sql:
            text = backend.export_sql(ref, dialect or "postgres", table or "data")
        else:
            text = backend.export_model(ref).to_json()
    destination.write(f"{text.rstrip()}\n".encode(), "the statement" if as_sql else "the model")


@models.command("import")
def import_model(
    file: Annotated[str | None, typer.Argument(metavar="FILE", help="A model file. By default standard input.")] = None,
    name: Annotated[str | None, typer.Option("-n", "--name", metavar="NAME", help="By default a new one.")] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Store an exported model as the next version of a name."""
    document = read_file(file)
    with open_backend(url) as backend:
        model = backend.import_model(document, name=name)
    show(model, None if as_json else model.describe())


@models.command()
def delete(
    versions: Annotated[list[str], typer.Argument(metavar="NAME:VERSION...", help="Such as risk:3.")], url: Url = None
) -> None:
    """Delete versions for good. One that has an alias is refused."""
    if vague := next((version for version in versions if ":" not in version), None):
        detail = f"'{vague}' does not say which version. Give NAME:VERSION, as `oddsmith models` lists it."
        raise InvalidInput("invalid_reference", detail)
    with open_backend(url) as backend:
        for version in versions:
            remark(f"Deleted {backend.delete_model(version)}.")


def _name_and_alias(ref: str) -> tuple[str, str]:
    name, _, alias = ref.partition("@")
    if not alias:
        raise InvalidInput("invalid_reference", "Give the alias as NAME@ALIAS, such as risk@production.")
    return name, alias
