"""The Python client of Embedloom. Start with `Client()` for a running server, or `local(folder)` for a private one."""

from embedloom.client import AsyncClient, Client
from embedloom.errors import (
    Conflict,
    EmbedloomError,
    Forbidden,
    GateFailed,
    Invalid,
    JobFailed,
    JobWarning,
    NotFound,
    TooLarge,
    Unauthorized,
    Unavailable,
    UnknownKey,
)
from embedloom.local_server import local
from embedloom.model import AsyncModel, Model
from embedloom.replies import Batch, Dataset, Hit, Job, Ranking, Score, Version

__all__ = [
    "AsyncClient",
    "AsyncModel",
    "Batch",
    "Client",
    "Conflict",
    "Dataset",
    "EmbedloomError",
    "Forbidden",
    "GateFailed",
    "Hit",
    "Invalid",
    "Job",
    "JobFailed",
    "JobWarning",
    "Model",
    "NotFound",
    "Ranking",
    "Score",
    "TooLarge",
    "Unauthorized",
    "Unavailable",
    "UnknownKey",
    "Version",
    "local",
]
