"""What `backup` and `restore` do."""

from pathlib import Path

from core.errors import NotFound
from embedloom.cli.server import open_store, read_settings
from store.backup import copy_installation
from store.database import SQLITE_FILE
from store.settings import Settings


def back_up(folder: Path) -> None:
    _copy(read_settings(), _data_folder(folder))
    print(f"The backup is in {folder}.")


def restore(folder: Path) -> None:
    _copy(_data_folder(folder), read_settings())
    print(f"Restored from {folder}.")


def _data_folder(folder: Path) -> Settings:
    return Settings(data_dir=folder, database_url=None, storage_url=None)


def _copy(source: Settings, target: Settings) -> None:
    if source.database_url is None and not (source.data_dir / SQLITE_FILE).is_file():
        raise NotFound("no_data", f"There is no {SQLITE_FILE} in {source.data_dir}. Name the folder that has it.")
    copy_installation(open_store(source), open_store(target))
