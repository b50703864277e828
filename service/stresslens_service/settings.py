"""Every setting, read from STRESSLENS_* variables."""

import os
import re
from difflib import get_close_matches
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import Field, SecretStr, field_validator
from pydantic_settings import NoDecode

from stresslens.errors import SettingsError
from stresslens.settings import PREFIX, AnalysisSettings, Positive


class Settings(AnalysisSettings):
    api_keys: Annotated[tuple[SecretStr, ...], NoDecode] = ()
    allowed_hosts: Annotated[tuple[str, ...], NoDecode] = ()
    allowed_origins: Annotated[tuple[str, ...], NoDecode] = ()
    redis_url: SecretStr | None = None
    store_url: str = Field(default_factory=lambda: str(user_data_path("stresslens") / "store"))
    job_ttl_s: Annotated[float, Field(ge=1, le=10 * 365 * 86_400)] = 86_400
    max_jobs: int = Field(1000, ge=1)
    drain_s: Annotated[float, Field(ge=0, le=86_400)] = 30
    fault_wait_s: Positive = 86_400
    max_upload_mb: Positive = 16_000
    max_requests: int = Field(32, ge=1)
    max_disk_mb: Positive = 50_000
    rate_per_min: int = Field(6000, ge=1)
    max_streams: int = Field(32, ge=1)
    stream_idle_s: Positive = 30
    timeout_s: Positive = 3600
    # One analysis keeps two to three cores busy. A second worker keeps a short file from waiting.
    workers: int = Field(min(max((os.cpu_count() or 1) // 2, 2), 8), ge=1)

    @field_validator("api_keys", "allowed_hosts", "allowed_origins", mode="before")
    @classmethod
    def _split(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        if not (items := [item.strip() for item in value.split(",") if item.strip()]):
            raise ValueError("the list holds only commas or spaces")
        return items

    @field_validator("allowed_origins")
    @classmethod
    def _as_browsers_send_them(cls, origins: tuple[str, ...]) -> tuple[str, ...]:
        origins = tuple(origin.lower().removesuffix("/") for origin in origins)
        for origin in origins:
            if not re.fullmatch(r"[a-z][a-z0-9+.-]*://[^/\s*]+", origin):
                raise ValueError(f"'{origin}' is not an origin such as https://example.org")
        return tuple(re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", o) for o in origins)

    @field_validator("allowed_hosts")
    @classmethod
    def _bare_names(cls, hosts: tuple[str, ...]) -> tuple[str, ...]:
        for host in hosts:
            if not re.fullmatch(r"[\w.-]+|\*", host):
                raise ValueError(f"'{host}' is not a host name: leave out the scheme and port")
        return tuple(host.lower() for host in hosts)

    @field_validator("redis_url")
    @classmethod
    def _redis(cls, url: SecretStr | None) -> SecretStr | None:
        if url:
            try:
                parts = urlsplit(url.get_secret_value())
                valid = parts.scheme in ("redis", "rediss", "unix") and parts.port != 0
            except ValueError:  # Its message would show a part of the password.
                valid = False
            if not valid:
                raise ValueError("give it as redis://:PASSWORD@HOST:6379/0, percent-encoded")
        return url

    @field_validator("store_url")
    @classmethod
    def _folder_or_bucket(cls, url: str) -> str:
        if "://" not in url:
            return os.path.expanduser(url)  # noqa: PTH111
        if not re.fullmatch(r"s3://[a-z0-9.-]+(/[^?#]*)?", url):
            raise ValueError("give a folder's path, or s3://BUCKET/PREFIX")
        return url

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        known = [PREFIX + name.upper() for name in cls.model_fields]
        for name in os.environ:
            if name.upper().startswith(PREFIX) and name.upper() not in known:
                near = get_close_matches(name.upper(), known, n=1, cutoff=0.85)
                hint = f"Did you mean {near[0]}?" if near else f"They are {', '.join(known)}."
                raise SettingsError(f"{name} is not a setting. {hint}")
        settings = super().load(**overrides)
        if settings.redis_url and "store_url" not in settings.model_fields_set:
            raise SettingsError(
                f"With {PREFIX}REDIS_URL, set {PREFIX}STORE_URL to a folder or a bucket that the "
                "servers and the workers all share."
            )
        return settings
