"""The `embedloom` command. Each command imports what it needs, so that the others start quickly."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from core.errors import EmbedloomError
from embedloom.cli import client_commands

cli = typer.Typer(
    help="Train word and item embeddings, and serve them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
client_commands.register(cli)

DataDir = Annotated[Path | None, typer.Option(help="Where the data is kept.", show_default="./embedloom-data")]


def _use(data_dir: Path | None) -> None:
    """Through the environment, which is where this process and all that it starts read their settings."""
    if data_dir:
        os.environ["EMBEDLOOM_DATA_DIR"] = str(data_dir)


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
    _use(data_dir)
    from embedloom.cli import server

    server.serve(host, port, processes, with_worker=worker, demo=demo)


@cli.command()
def worker(data_dir: DataDir = None) -> None:
    """Run jobs, on any host that reaches the database and the storage."""
    _use(data_dir)
    from embedloom.cli import server

    server.run_worker()


@cli.command()
def migrate(data_dir: DataDir = None) -> None:
    """Bring the database up to date."""
    _use(data_dir)
    from embedloom.cli import server

    server.open_store(server.read_settings())
    print("The database is up to date.")


@cli.command()
def backup(folder: Annotated[Path, typer.Argument(help="A new folder.")], data_dir: DataDir = None) -> None:
    """Copy everything into a data folder. The service may be running."""
    _use(data_dir)
    from embedloom.cli import backups

    backups.back_up(folder)


@cli.command()
def restore(
    folder: Annotated[Path, typer.Argument(help="A backup, or any data folder.")], data_dir: DataDir = None
) -> None:
    """Copy a backup into an empty database and storage."""
    _use(data_dir)
    from embedloom.cli import backups

    backups.restore(folder)


def main() -> None:
    try:
        cli()
    except EmbedloomError as error:
        sys.exit(f"Error: {error}")
