"""The commands that run and administer a server: serve, worker and keys."""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

if TYPE_CHECKING:
    from oddsmith.settings import Settings
    from oddsmith.storage.database import Database

commands = typer.Typer()
keys = typer.Typer(no_args_is_help=True, help="Create, list and revoke keys, in the database of ODDSMITH_DATABASE_URL.")
commands.add_typer(keys, name="keys")


@commands.command()
def serve(
    host: Annotated[str | None, typer.Option(help="By default 127.0.0.1. Other addresses need a key.")] = None,
    port: Annotated[int | None, typer.Option(help="By default 8000.")] = None,
    workers: Annotated[int | None, typer.Option(help="Server processes. By default 1.")] = None,
) -> None:
    """Serve the HTTP API. Settings come from ODDSMITH_* variables and .env."""
    settings = _settings_for_computing(host=host, port=port, workers=workers)
    from oddsmith.api import serving

    serving.serve(settings)


@commands.command()
def worker() -> None:
    """Run jobs from the database, without serving HTTP."""
    settings = _settings_for_computing()
    from oddsmith.jobs.worker import work_until_stopped

    work_until_stopped(settings)


@keys.command("create")
def create_key(
    scope: Annotated[
        Literal["predict", "train", "admin"], typer.Option(help="Each scope includes those before it.")
    ] = "predict",
    name: Annotated[str | None, typer.Option(help="Who or what the key is for.")] = None,
) -> None:
    """Print a new key. From now on, every server on this database asks for keys."""
    from oddsmith.operations.keys import Scope, create_key

    with _database() as database:
        id, secret = create_key(database, Scope(scope), name)
    typer.echo(f"Made the key {id} with the scope {scope}. It is not stored, so copy it now:", err=True)
    typer.echo(secret)


@keys.command("list")
def list_keys() -> None:
    """List the keys' ids, scopes and names."""
    from oddsmith.operations.keys import list_keys

    with _database() as database:
        known = list_keys(database)
    typer.echo(f"{'ID':24}  {'SCOPE':7}  {'CREATED':10}  {'STATE':7}  NAME")
    for key in known:
        state = "revoked" if key.revoked_at else "valid"
        typer.echo(f"{key.id}  {key.scope:7}  {key.created_at:%Y-%m-%d}  {state:7}  {key.name or ''}".rstrip())


@keys.command("revoke")
def revoke_key(id: Annotated[str, typer.Argument(help="As `oddsmith keys list` shows it.")]) -> None:
    """Revoke a key. Running servers refuse it within a second."""
    from oddsmith.operations.keys import revoke_key

    with _database() as database:
        revoke_key(database, id)
    typer.echo(f"Revoked the key {id}.")


def _settings_for_computing(**overrides: Any) -> "Settings":
    """Call this before importing the libraries that compute, which size their thread pools then."""
    from oddsmith.machine import limit_threads
    from oddsmith.settings import Settings

    settings = Settings.load(**overrides)
    limit_threads(settings.threads)
    return settings


def _database() -> "closing[Database]":
    from oddsmith.settings import Settings
    from oddsmith.storage.migrating import open_configured

    settings = Settings.load()
    return closing(open_configured(settings))
