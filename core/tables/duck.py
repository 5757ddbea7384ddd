"""DuckDB, which sniffs delimiters, applies patterns of times, and sorts events."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def connect(**config: Any) -> "DuckDBPyConnection":
    """A database in memory, in UTC, which uses only the extensions that are built in."""
    import duckdb

    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    db = duckdb.connect(config={"threads": 1} | config | offline)
    db.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
    return db
