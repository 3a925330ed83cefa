"""How a server is set up, from `ODDSMITH_*` variables and `.env`."""

import re
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    IPvAnyNetwork,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    field_validator,
)
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

from oddsmith.errors import InvalidInput
from oddsmith.limits import GIB, Limits

PREFIX = "ODDSMITH_"
MIN_KEY_LENGTH = 16


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host.strip("[]")).is_loopback
    return host.lower() == "localhost"


class _Variables(EnvSettingsSource):
    def __call__(self) -> dict[str, Any]:
        given = super().__call__()
        # Kubernetes sets ODDSMITH_PORT=tcp://… in every pod beside a Service named oddsmith.
        if str(given.get("port")).startswith("tcp://"):
            del given["port"]
        return given


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_file=".env", env_ignore_empty=True, extra="ignore")

    database_url: SecretStr = SecretStr("sqlite:///models_store/oddsmith.db")
    """A `sqlite:///` or `postgresql://` URL."""
    database_timeout_seconds: PositiveFloat = 3
    """How long Postgres may take to connect or to answer a read."""
    max_stale_seconds: PositiveFloat = 5
    """How old the last good check of the database may be for the server to count as ready."""
    host: str = "127.0.0.1"
    """The address to listen on."""
    port: int = Field(8000, ge=0, le=65535)
    """The port to listen on."""
    workers: PositiveInt = 1
    """Server processes."""
    api_key: SecretStr | None = None
    """A key with the `admin` scope that is not stored in the database."""
    open_on_loopback: bool = False
    """Ask for no key on a loopback address, even though keys have been made."""
    allowed_hosts: Annotated[list[str], NoDecode] = []
    """Host names, separated by commas, that the server answers to besides loopback's."""
    root_path: str = ""
    """The path under which a proxy offers the server, such as `/oddsmith`."""
    trusted_proxies: Annotated[list[IPvAnyNetwork], NoDecode] = []
    """Addresses or networks, separated by commas, whose X-Forwarded-Host and X-Forwarded-Proto are believed."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """`debug` adds a line for each successful prediction and health check."""
    temp_dir: Path | None = None
    """Where large bodies and answers wait. By default, the system's temporary folder."""
    shutdown_seconds: PositiveInt = 25
    """How long requests under way may take to finish after SIGTERM."""

    cache_models: PositiveInt = 1000
    """Models that each server process keeps in memory."""
    cache_bytes: PositiveInt = GIB // 2
    """The total size of those models, counted as JSON."""

    threads: PositiveInt | None = None
    """Threads that one piece of work computes on. By default, the cores within any CPU quota."""
    memory_bytes: PositiveInt | None = None
    """Memory that one piece of work may take. By default, three quarters of the machine's or the container's."""
    max_running_requests: PositiveInt = 2
    """Requests with a large table that each server process computes at once; as many small ones run beside them."""
    max_waiting_requests: NonNegativeInt = 64
    """Further requests that may wait for their turn. Past that, the answer is 429."""
    max_request_seconds: PositiveFloat = 900
    """How long a request may compute."""
    max_silence_seconds: PositiveFloat = 60
    """How long an upload may stall."""
    min_upload_rate: PositiveFloat = 1024
    """Bytes a second that an upload must keep up."""

    run_jobs: bool = True
    """Whether `oddsmith serve` runs jobs too, or leaves them to `oddsmith worker`."""
    max_running_jobs: PositiveInt = 1
    """Jobs that each process runs at once."""
    max_queued_jobs: PositiveInt = 200
    """Unfinished jobs in all. Past that, the answer is 429."""
    max_job_seconds: PositiveFloat = 86_400
    """How long a job may compute."""
    worker_timeout_seconds: PositiveFloat = 5
    """How long a worker may miss its heartbeats before its jobs go to another."""
    max_job_recoveries: NonNegativeInt = 20
    """How often a job is run again after its worker has died or its result could not be stored."""
    keep_jobs_hours: PositiveFloat = 168
    """How long a job can be read after it has ended."""
    keep_idempotency_hours: PositiveFloat = 24
    """How long an `Idempotency-Key` is remembered."""

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        """The environment's settings under those `overrides` that are not None. A fault never shows the value."""
        try:
            return cls(**{name: value for name, value in overrides.items() if value is not None})
        except ValidationError as error:
            faults = (
                f"{PREFIX}{str(fault['loc'][0]).upper()}: {fault['msg'].removeprefix('Value error, ')}."
                for fault in error.errors()
            )
            raise InvalidInput("invalid_setting", " ".join(faults)) from None

    @property
    def limits(self) -> Limits:
        """The limits alone, without the secrets."""
        return Limits(**self.model_dump(include=set(Limits.model_fields)))

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, _Variables(settings_cls), dotenv_settings

    @field_validator("allowed_hosts", "trusted_proxies", mode="before")
    @classmethod
    def _split_list(cls, items: Any) -> Any:
        return items.replace(",", " ").lower().split() if isinstance(items, str) else items

    @field_validator("root_path")
    @classmethod
    def _check_root_path(cls, path: str) -> str:
        segments = [segment for segment in path.split("/") if segment]
        if not all(re.fullmatch(r"[A-Za-z0-9_~-][A-Za-z0-9_.~-]*", segment) for segment in segments):
            raise ValueError("Give a path alone, such as /oddsmith, of letters, digits, '.', '_' and '-'")
        return "".join(f"/{segment}" for segment in segments)

    @field_validator("api_key")
    @classmethod
    def _refuse_guessable_key(cls, key: SecretStr | None) -> SecretStr | None:
        if key is not None and len(key.get_secret_value()) < MIN_KEY_LENGTH:
            raise ValueError(f"A key needs at least {MIN_KEY_LENGTH} characters; `openssl rand -hex 24` makes one")
        return key
