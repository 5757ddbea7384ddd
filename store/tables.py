"""The SQL schema. A change here needs a migration. Times are seconds since 1970, by the database's clock."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()

installation = Table(  # one row
    "installation",
    metadata,
    Column("id", Text, primary_key=True),
    # Goes up whenever versions, aliases, attributes or keys change, so that API processes need poll only this.
    Column("revision", BigInteger, nullable=False),
)

datasets = Table(
    "datasets",
    metadata,
    Column("name", Text, primary_key=True),
    Column("size", BigInteger, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("blob", Text, nullable=False),
    Column("created_at", Double, nullable=False),
)

replaced_datasets = Table(  # bytes whose name another upload has taken, kept a while for jobs that name them by hash
    "replaced_datasets",
    metadata,
    Column("name", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("blob", Text, primary_key=True),
    Column("created_at", Double, nullable=False),
    Column("replaced_at", Double, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("kind", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("request", JSON, nullable=False),
    Column("pins", JSON, nullable=False),
    Column("parent_id", Text),
    Column("idempotency_key", Text, unique=True),
    Column("attempt", Integer, nullable=False),  # the fencing token: one more at every claim
    Column("crashes", Integer, nullable=False),  # the attempts that ended with their lease running out
    Column("lease_expires_at", Double),
    Column("checkpoint", Text),
    Column("progress", JSON),
    Column("result", JSON),
    Column("error", JSON),
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("finished_at", Double),
    Index("jobs_by_status", "status", "position"),
    Index("jobs_by_parent", "parent_id", "status"),
)

models = Table(  # a row outlives its versions, so that their numbers are never used again
    "models",
    metadata,
    Column("name", Text, primary_key=True),
    Column("last_version", Integer, nullable=False),
    Column("attributes_revision", BigInteger, nullable=False),
    # The installation's revision when the model's versions, aliases or attributes last changed.
    Column("revision", BigInteger, nullable=False, server_default="0"),
    Index("models_by_revision", "revision"),
)

versions = Table(
    "versions",
    metadata,
    Column("model", Text, ForeignKey("models.name"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("blob", Text, nullable=False),
    Column("checksum", Text, nullable=False),  # of the manifest's file, which has those of the others
    Column("manifest", JSON, nullable=False),
    Column("scores", JSON, nullable=False),
    Column("job_id", Text, nullable=False, unique=True),
    Column("created_at", Double, nullable=False),
)

aliases = Table(
    "aliases",
    metadata,
    Column("model", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("version", Integer, nullable=False),
    ForeignKeyConstraint(["model", "version"], ["versions.model", "versions.number"]),
)

alias_moves = Table(
    "alias_moves",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("model", Text, nullable=False),
    Column("alias", Text, nullable=False),
    Column("version", Integer),
    Column("previous", Integer),
    Column("cause", Text, nullable=False),
    Column("moved_at", Double, nullable=False),
    Index("alias_moves_by_alias", "model", "alias", "position"),
)

attributes = Table(
    "attributes",
    metadata,
    Column("model", Text, ForeignKey("models.name"), primary_key=True),
    Column("key", Text, primary_key=True),
    Column("fields", JSON, nullable=False),
    Column("revision", BigInteger, nullable=False),  # the model's attributes_revision when the row last changed
    Index("attributes_by_revision", "model", "revision"),
)

synonyms = Table(  # what reviewers decided: one row for a pair, whichever way round it was given
    "synonyms",
    metadata,
    Column("model", Text, ForeignKey("models.name"), primary_key=True),
    Column("pair", Text, primary_key=True),  # its `identity`
    Column("a", Text, nullable=False),
    Column("b", Text, nullable=False),
    Column("status", Text, nullable=False),  # accepted or rejected
    Column("one_way", Boolean, nullable=False),
    Column("weight", Double, nullable=False),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("sha256", Text, nullable=False, unique=True),
    Column("created_at", Double, nullable=False),
    Column("revoked_at", Double),
    Column("models", JSON(none_as_null=True)),  # the names that it is limited to, or null for all
    Column("suspended_at", Double),  # set in a backup or a restored copy, which knows nothing of later revocations
    Column("revision", BigInteger, nullable=False, server_default="0"),  # the installation's, when the row last changed
    Index("api_keys_by_revision", "revision"),
)
