"""The EMBEDLOOM_* environment variables."""

import re
from pathlib import Path
from typing import Literal

from pydantic import ByteSize, Field, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from core.limits import Limits, usable_memory


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(
        env_prefix="EMBEDLOOM_", env_ignore_empty=True, validate_default=True, hide_input_in_errors=True
    )

    data_dir: Path = Path("embedloom-data")
    database_url: str | None = Field(None, repr=False, pattern=r"^(sqlite|postgres|postgresql)(\+\w+)?://")
    storage_url: str | None = Field(None, pattern=r"^(s3|file)://")
    dask_address: str | None = None
    admin_key: SecretStr | None = None

    max_upload_bytes: ByteSize = ByteSize(256 * 2**30)
    max_json_bytes: ByteSize = ByteSize(32 * 2**20)
    max_json_values: PositiveInt = 3_300_000
    max_batch: PositiveInt = 10_000
    max_k: PositiveInt = 10_000
    max_queued_jobs: PositiveInt = 1000
    model_memory_bytes: ByteSize = Field(default_factory=lambda: ByteSize(usable_memory() // 2))
    cache_bytes: ByteSize = ByteSize(20 * 2**30)

    job_niceness: int = Field(10, ge=0, le=19)
    lease_seconds: float = Field(15, ge=1)
    max_attempts: PositiveInt = 3
    outage_seconds: PositiveFloat = 600
    checkpoint_seconds: float = Field(60, ge=0)
    log_requests: Literal["changes", "all"] = "changes"

    @field_validator("admin_key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr | None) -> SecretStr | None:
        if key is not None and not re.fullmatch(r"[!-~]+", key.get_secret_value()):
            raise ValueError("use visible ASCII characters, with no space or line break")
        return key

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().resolve()
