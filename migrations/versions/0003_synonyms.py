"""The pairs of synonyms that reviewers accepted or rejected."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "synonyms",
        sa.Column("model", sa.Text(), sa.ForeignKey("models.name"), primary_key=True),
        sa.Column("pair", sa.Text(), primary_key=True),
        sa.Column("a", sa.Text(), nullable=False),
        sa.Column("b", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("one_way", sa.Boolean(), nullable=False),
        sa.Column("weight", sa.Double(), nullable=False),
    )
