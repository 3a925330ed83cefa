"""How a server is set up, from `ODDSMITH_*` variables and `.env`."""

from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from oddsmith.errors import InvalidInput
from oddsmith.limits import GIB, Limits

PREFIX = "ODDSMITH_"
MIN_KEY_LENGTH = 16


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host.strip("[]")).is_loopback
    return host.lower() == "localhost"


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_file=".env", env_ignore_empty=True, extra="ignore")

    database_url: SecretStr = SecretStr("sqlite:///models_store/oddsmith.db")
    """A `sqlite:///` or `postgresql://` URL."""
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
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """`debug` adds a line for each successful prediction and health check."""
    temp_dir: Path | None = None
    """Where large request bodies wait. By default, the system's temporary folder."""
    shutdown_seconds: PositiveInt = 25
    """How long requests under way may take to finish after SIGTERM."""

    cache_models: PositiveInt = 1000
    """Models that each server process keeps in memory."""
    cache_bytes: PositiveInt = GIB // 2
    """The total size of those models, counted as JSON."""

    max_running_requests: PositiveInt = 2
    """Requests with a large table that each server process computes at once; as many small ones run beside them."""
    max_waiting_requests: NonNegativeInt = 64
    """Further requests that may upload or wait for their turn. Past that, the answer is 429."""
    max_request_seconds: PositiveFloat = 900
    """How long a request may compute."""
    max_silence_seconds: PositiveFloat = 60
    """How long an upload may stall."""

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
    """How often a job is run again after its worker has died, in case the job is what kills them."""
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

    @field_validator("allowed_hosts", mode="before")
    @classmethod
    def _split_hosts(cls, hosts: Any) -> Any:
        return hosts.replace(",", " ").lower().split() if isinstance(hosts, str) else hosts

    @field_validator("api_key")
    @classmethod
    def _refuse_guessable_key(cls, key: SecretStr | None) -> SecretStr | None:
        if key is not None and len(key.get_secret_value()) < MIN_KEY_LENGTH:
            raise ValueError(f"A key needs at least {MIN_KEY_LENGTH} characters; `openssl rand -hex 24` makes one")
        return key
