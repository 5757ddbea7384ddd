"""The `embedloom` command. Only the commands that run a server import it, so the others work without it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from embedloom.cli import exporting, jobs, keys, models, queries, submitting, synonyms

_MAKE, _QUERY, _MANAGE = "Make and score models", "Query", "Manage a server"
_SERVER_MISSING = (
    "Error: this command needs the server, and only the client is installed. In a clone of Embedloom, run\n"
    "  pip uninstall embedloom-client && pip install -e ."
)

cli = typer.Typer(
    help="Train word and item embeddings, and serve them.",
    epilog="To reach a server, set EMBEDLOOM_URL (by default http://localhost:8000) and EMBEDLOOM_API_KEY.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
cli.command("train", rich_help_panel=_MAKE, cls=submitting.GatedCommand)(submitting.train)
cli.command("import", rich_help_panel=_MAKE, cls=submitting.GatedCommand)(submitting.import_)
cli.command(rich_help_panel=_MAKE)(exporting.export)
cli.command(rich_help_panel=_MAKE)(submitting.evaluate)
cli.add_typer(synonyms.synonyms, name="synonyms", rich_help_panel=_MAKE)
cli.command(rich_help_panel=_QUERY)(queries.neighbors)
cli.command(rich_help_panel=_QUERY)(queries.recommend)
cli.command(rich_help_panel=_QUERY)(exporting.recommendations)
cli.command(rich_help_panel=_QUERY)(queries.search)
cli.command(rich_help_panel=_QUERY)(queries.contexts)
cli.command(rich_help_panel=_QUERY)(queries.analogy)
cli.command(rich_help_panel=_QUERY)(queries.similarity)
cli.command(rich_help_panel=_MANAGE)(models.models)
cli.command(rich_help_panel=_MANAGE)(models.promote)
cli.command(rich_help_panel=_MANAGE)(jobs.jobs)
cli.add_typer(keys.keys, name="keys", rich_help_panel=_MANAGE)

DataDir = Annotated[Path | None, typer.Option(help="Where the data is kept.", show_default="./embedloom-data")]


@contextmanager
def _running_server(data_dir: Path | None) -> Iterator[None]:
    """Around a command that imports the server."""
    if data_dir:  # the environment is where this process, and all that it starts, read their settings
        os.environ["EMBEDLOOM_DATA_DIR"] = str(data_dir)
    from importlib.metadata import PackageNotFoundError, distribution

    try:
        distribution("embedloom")  # the client alone is embedloom-client, and `core` could then be anyone's
    except PackageNotFoundError:
        sys.exit(_SERVER_MISSING)
    from core.errors import EmbedloomError
    from core.limits import limit_library_threads

    limit_library_threads()  # before NumPy is imported, which is when its threads are counted

    try:
        yield
    except EmbedloomError as error:
        sys.exit(f"Error: {error}")


@cli.command()
def serve(
    host: Annotated[str, typer.Option(help="Any but a loopback address needs EMBEDLOOM_ADMIN_KEY.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    data_dir: DataDir = None,
    processes: Annotated[int, typer.Option(min=1, help="How many processes answer requests.")] = 1,
    worker: Annotated[bool, typer.Option(help="Also run jobs.")] = True,
    demo: Annotated[
        bool, typer.Option("--demo", help="Train a model named demo on this machine's docstrings.")
    ] = False,
) -> None:
    """Migrate the database, serve the API, and run one worker beside it."""
    with _running_server(data_dir):
        from embedloom.cli import server

        server.serve(host, port, processes, with_worker=worker, demo=demo)


@cli.command()
def worker(data_dir: DataDir = None) -> None:
    """Run jobs, on any host that reaches the database and the storage."""
    with _running_server(data_dir):
        from embedloom.cli import server

        server.run_worker()


@cli.command()
def migrate(data_dir: DataDir = None) -> None:
    """Bring the database up to date."""
    with _running_server(data_dir):
        from embedloom.cli import server

        server.open_store(server.read_settings())
        print("The database is up to date.")


@cli.command()
def backup(folder: Annotated[Path, typer.Argument(help="A new folder.")], data_dir: DataDir = None) -> None:
    """Copy everything into a data folder. The service may be running."""
    with _running_server(data_dir):
        from embedloom.cli import backups

        backups.back_up(folder)


@cli.command()
def restore(
    folder: Annotated[Path, typer.Argument(help="A backup, or any data folder.")], data_dir: DataDir = None
) -> None:
    """Copy a backup into an empty database and storage."""
    with _running_server(data_dir):
        from embedloom.cli import backups

        backups.restore(folder)


def main() -> None:
    # httpx would load its own command line, which is a fifth of a query's time. It takes this as "not installed".
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    cli()
