"""Models, their numbered versions, and what a ref stands for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, Connection, exists, false, func, insert, select, update

from core import checksums
from core.errors import NotFound
from core.evaluation.tasks import Score
from core.version import MANIFEST, Manifest, Version
from store.database import Now, announce_change
from store.tables import aliases, models, versions

LIVE = "live"
LATEST = "latest"

_REF_COLUMNS = (versions.c.model, versions.c.number, versions.c.blob, versions.c.checksum)


@dataclass(frozen=True)
class VersionRef:
    """One version for good: what any ref resolves to, and all that is needed to open it."""

    model: str
    number: int
    blob: str
    checksum: str

    def __str__(self) -> str:
        return f"{self.model}@{self.number}"


@dataclass
class ModelRecord:
    name: str
    attributes_revision: int
    created_at: float
    """When the oldest of its versions was made."""
    versions: dict[int, VersionRef] = field(default_factory=dict)
    aliases: dict[str, int] = field(default_factory=dict)


def read_models(connection: Connection, name: str | None = None) -> dict[str, ModelRecord]:
    """Every model that has a version, or just the one. A single statement, so it is of one moment."""
    query = (
        select(*_REF_COLUMNS, versions.c.created_at, models.c.attributes_revision, aliases.c.name)
        .select_from(versions.join(models).outerjoin(aliases))
        .order_by(versions.c.model, versions.c.number)
    )
    if name is not None:
        query = query.where(_is_named(versions.c.model, name))
    found: dict[str, ModelRecord] = {}
    for model, number, blob, checksum, created_at, attributes_revision, alias in connection.execute(query):
        if model not in found:
            found[model] = ModelRecord(model, attributes_revision, created_at)
        found[model].versions[number] = VersionRef(model, number, blob, checksum)
        if alias:
            found[model].aliases[alias] = number
    return found


def catch_up(connection: Connection, known: dict[str, ModelRecord], revision: int) -> dict[str, ModelRecord]:
    """Every model that has a version, given those `known` at an earlier `revision`. Only what changed is read."""
    changed = select(models.c.name, models.c.attributes_revision).where(models.c.revision > revision)
    current = dict(known)
    for name, attributes_revision in connection.execute(changed).all():
        if model := _reread(connection, name, attributes_revision, known[name].versions if name in known else {}):
            current[name] = model
        else:
            current.pop(name, None)
    return current


def _reread(
    connection: Connection, name: str, attributes_revision: int, known: dict[int, VersionRef]
) -> ModelRecord | None:
    """A version never changes and its number is never used again, so only those past the `known` ones are read."""
    own = versions.c.model == name
    while True:
        targets = dict(connection.execute(select(aliases.c.name, aliases.c.version).filter_by(model=name)).all())
        added = connection.execute(select(*_REF_COLUMNS).where(own, versions.c.number > max(known, default=0)))
        known = known | {row.number: VersionRef(*row) for row in added}
        if connection.scalar(select(func.count()).where(own)) != len(known):
            remaining = connection.scalars(select(versions.c.number).where(own))
            known = {number: known[number] for number in remaining if number in known}
        created_at = connection.scalar(select(versions.c.created_at).where(own).order_by(versions.c.number).limit(1))
        if created_at is None:
            return None
        if known and all(number in known for number in targets.values()):  # or it changed between these statements
            return ModelRecord(name, attributes_revision, created_at, known, targets)


def pick_model(known: dict[str, ModelRecord], name: str) -> ModelRecord:
    if name not in known:
        raise _unknown_model(name)
    return known[name]


def _is_named(column: ColumnElement[str], name: str) -> ColumnElement[bool]:
    return column == name if name.isprintable() else false()  # PostgreSQL refuses a NUL


def _unknown_model(name: str) -> NotFound:
    hint = "Give the model's name alone, without @." if "@" in name else "GET /v1/models lists those that exist."
    return NotFound("unknown_model", f"There is no model named {name!r}. {hint}", model=name)


def pick_version(known: dict[str, ModelRecord], ref: str) -> VersionRef:
    """Resolve `wiki`, `wiki@3`, `wiki@latest` or `wiki@ALIAS`."""
    name, at, label = ref.partition("@")
    model = pick_model(known, name)
    label = label if at else LIVE
    if label in model.aliases:
        return model.versions[model.aliases[label]]
    if label == LATEST:
        return model.versions[max(model.versions)]
    if not label.isdecimal():
        message = (
            f"The model {name!r} has no alias {label!r}. Ask for {name}@latest, "
            f"or set the alias with PUT /v1/models/{name}/aliases/{label}."
        )
        raise NotFound("unknown_alias", message, model=name, alias=label, aliases=model.aliases)
    if len(label) > 20 or int(label) not in model.versions:
        message = f"The model {name!r} has no version {label}. GET /v1/models/{name}/versions lists those that exist."
        raise NotFound("unknown_version", message, model=name)
    return model.versions[int(label)]


def get_model(connection: Connection, name: str) -> ModelRecord:
    return pick_model(read_models(connection, name), name)


def resolve(connection: Connection, ref: str) -> VersionRef:
    return pick_version(read_models(connection, ref.partition("@")[0]), ref)


def add_version(
    connection: Connection, model: str, version: Version, blob: str, scores: Sequence[Score], job_id: str
) -> int:
    """Give a stored version the model's next number."""
    counted = update(models).where(models.c.name == model).values(last_version=models.c.last_version + 1)
    number: int | None = connection.execute(counted.returning(models.c.last_version)).scalar()
    if number is None:
        number = 1
        connection.execute(insert(models).values(name=model, last_version=number, attributes_revision=0))
    row = {
        "model": model,
        "number": number,
        "blob": blob,
        "checksum": checksums.of_file(version.folder / MANIFEST).sha256,
        "manifest": version.manifest,
        "scores": list(scores),
        "job_id": job_id,
    }
    connection.execute(insert(versions).values(**row, created_at=Now()))
    announce(connection, model)
    return number


def stored_manifest(connection: Connection, version: VersionRef) -> Manifest:
    query = select(versions.c.manifest).where(is_version(version.model, version.number))
    return Manifest.model_validate(connection.execute(query).scalar_one())


def read_scores(connection: Connection, model: str, number: int) -> list[Score]:
    stored: list[dict[str, Any]] | None = connection.scalar(select(versions.c.scores).where(is_version(model, number)))
    return [Score.model_validate(score) for score in stored or []]


def add_scores(connection: Connection, model: str, number: int, scores: Sequence[Score]) -> None:
    """A new score replaces an earlier one of the same questions, asked in the same way."""
    renewed = {score.fingerprint for score in scores}
    kept = [score for score in read_scores(connection, model, number) if score.fingerprint not in renewed]
    connection.execute(update(versions).where(is_version(model, number)).values(scores=[*kept, *scores]))


def announce(connection: Connection, model: str) -> None:
    """Call in the transaction that changes a model's versions or aliases, so that every API process catches up."""
    connection.execute(update(models).where(models.c.name == model).values(revision=announce_change(connection)))


def attributes_revision(connection: Connection, name: str) -> int:
    """How often a model's attributes have changed. Unlike `get_model`, it reads none of the versions."""
    has_version = exists().where(versions.c.model == models.c.name)
    query = select(models.c.attributes_revision).where(_is_named(models.c.name, name), has_version)
    found: int | None = connection.scalar(query)
    if found is None:
        raise _unknown_model(name)
    return found


def announce_attributes(connection: Connection, model: str) -> None:
    """Call in the transaction that changes a model's attributes."""
    revised = models.c.attributes_revision + 1
    connection.execute(update(models).where(models.c.name == model).values(attributes_revision=revised))
    announce(connection, model)


def is_version(model: str, number: int) -> ColumnElement[bool]:
    return (versions.c.model == model) & (versions.c.number == number)
