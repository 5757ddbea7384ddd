"""Models and their versions: listed, shown and deleted."""

from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import RowMapping, select

from app.errors import documented
from app.middleware.access import caller, needs
from app.routes.dependencies import STRICT_QUERY, NamePath, RefPath, RegistryCacheDep, StoreDep
from app.routes.pages import Limit, NameCursor, NumberCursor, Page, page_of
from core.errors import Conflict, Invalid, NotFound
from core.evaluation.tasks import Score
from core.schema import Schema
from core.version import Manifest
from store import cleanup, registry
from store.tables import versions

router = APIRouter(tags=["models"], dependencies=STRICT_QUERY)


class OpenAIModel(BaseModel):
    """The fields that OpenAI's clients expect of a model."""

    id: str = Field(examples=["wiki"], description="A ref, for `model` in /v1/embeddings.")
    object: Literal["model"] = "model"
    created: int = Field(examples=[1_700_000_000], description="In seconds since 1970.")
    owned_by: Literal["embedloom"] = "embedloom"


class ModelSummary(OpenAIModel):
    name: str = Field(examples=["wiki"])
    live: int | None = Field(examples=[2])
    latest: int = Field(examples=[3])
    versions: list[int] = Field(examples=[[1, 2, 3]])
    aliases: dict[str, int] = Field(examples=[{"live": 2}])


class ModelPage(Page[ModelSummary]):
    object: Literal["list"] = "list"


class VersionDetails(Manifest, OpenAIModel):
    model: str = Field(examples=["wiki"])
    version: int = Field(examples=[3])
    size: int = Field(examples=[73_263])
    dim: int = Field(examples=[100])
    origin: str = Field(examples=["train"], description="The kind of job that made it.")
    aliases: list[str] = Field(examples=[["live"]])
    scores: list[dict[str, Any]] = Field(examples=[[{"kind": "similarity", "dataset": "men.tsv", "score": 0.6}]])
    job_id: str = Field(examples=["3f9c1a7be2d04c55"])
    created_at: datetime


class Pruning(Schema):
    model_config = ConfigDict(json_schema_extra={"examples": [{"keep": 5}]})

    keep: int = Field(ge=1)
    """How many of the newest versions stay. So does any that an alias or a job needs."""


class Deleted(BaseModel):
    model: str = Field(examples=["wiki"])
    deleted: list[int] = Field(examples=[[1, 2]])


def _summary(model: registry.ModelRecord) -> ModelSummary:
    numbers = sorted(model.versions)
    live = model.aliases.get(registry.LIVE)
    return ModelSummary(
        id=model.name,
        created=int(model.created_at),
        name=model.name,
        live=live,
        latest=numbers[-1],
        versions=numbers,
        aliases=model.aliases,
    )


def _version(row: RowMapping, model: registry.ModelRecord) -> VersionDetails:
    return VersionDetails(
        **row["manifest"],
        id=f"{model.name}@{row['number']}",
        created=int(row["created_at"]),
        model=model.name,
        version=row["number"],
        aliases=sorted(alias for alias, number in model.aliases.items() if number == row["number"]),
        scores=[Score.model_validate(score).shown() for score in row["scores"]],
        job_id=row["job_id"],
        created_at=row["created_at"],
    )


@router.get("/v1/models")
@needs("query")
async def list_models(registry_cache: RegistryCacheDep, cursor: NameCursor = "", limit: Limit = 100) -> ModelPage:
    """Those that the key may use, in the order of their names."""
    await registry_cache.refresh()
    found = [model for name, model in sorted(registry_cache.models.items()) if name > cursor and caller().may_use(name)]
    return ModelPage(**dict(page_of(found, limit, _summary, lambda model: model.name)))


@router.get("/v1/models/{ref}", responses=documented(NotFound))
def get_version(ref: RefPath, store: StoreDep) -> VersionDetails:
    """A version's size, resolved settings, lineage, losses, scores and index."""
    with store.database.connect() as connection:
        known = registry.read_models(connection, ref.partition("@")[0])
        version = registry.pick_version(known, ref)
        row = (
            connection.execute(select(versions).filter_by(model=version.model, number=version.number))
            .mappings()
            .first()
        )
    if row is None:
        raise NotFound("unknown_version", f"{version} has just been deleted.", model=version.model)
    return _version(row, known[version.model])


@router.get("/v1/models/{name}/versions", responses=documented(NotFound))
def list_versions(
    name: NamePath, store: StoreDep, cursor: NumberCursor = None, limit: Limit = 100
) -> Page[VersionDetails]:
    """Oldest first."""
    query = select(versions).filter_by(model=name).where(versions.c.number > (cursor or 0)).order_by(versions.c.number)
    with store.database.connect() as connection:
        model = registry.get_model(connection, name)
        rows = connection.execute(query.limit(limit + 1)).mappings().all()
    return page_of(rows, limit, lambda row: _version(row, model), lambda row: row["number"])


@router.delete("/v1/models/{ref}", status_code=204, responses=documented(NotFound, Conflict))
def delete_version_or_model(
    ref: RefPath,
    store: StoreDep,
    all_versions: Annotated[bool, Query(description="Delete the model, with its aliases and attributes")] = False,
) -> None:
    """`wiki@3` deletes one version, unless an alias or a job needs it. Its number is never used again."""
    with store.database.write() as connection:
        if all_versions and "@" in ref:
            raise Invalid("ambiguous_delete", "Name one version, or the model alone with all_versions=true: not both.")
        if "@" in ref:
            deleted = cleanup.delete_version(connection, registry.resolve(connection, ref))
        else:
            model = registry.get_model(connection, ref)
            if not all_versions:
                message = f"Name one version, as in {ref}@1, or add ?all_versions=true to delete the whole model."
                raise Invalid("ambiguous_delete", message)
            deleted = cleanup.delete_model(connection, model)
    cleanup.release(store, [version.blob for version in deleted])


@router.post("/v1/models/{name}/prune", responses=documented(NotFound))
def prune_versions(name: NamePath, body: Pruning, store: StoreDep) -> Deleted:
    """Delete the old versions."""
    with store.database.write() as connection:
        deleted = cleanup.prune(connection, registry.get_model(connection, name), body.keep)
    cleanup.release(store, [version.blob for version in deleted])
    return Deleted(model=name, deleted=[version.number for version in deleted])
