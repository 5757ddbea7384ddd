"""Keys that are limited to models or suspended, revisions on models and keys, and replaced datasets."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("api_keys", sa.Column("models", sa.JSON()))
    op.add_column("api_keys", sa.Column("suspended_at", sa.Double()))
    for table in ("api_keys", "models"):
        op.add_column(table, sa.Column("revision", sa.BigInteger(), nullable=False, server_default="0"))
        op.create_index(f"{table}_by_revision", table, ["revision"])
    op.create_table(
        "replaced_datasets",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("blob", sa.Text(), primary_key=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("replaced_at", sa.Double(), nullable=False),
    )
