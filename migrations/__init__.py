"""Alembic's scripts, which store.migrate runs. Each is named NNNN_what.py after its revision."""

VERSION_TABLE = "embedloom_revision"
