"""What `backup` and `restore` do."""

from pathlib import Path

from core.errors import NotFound
from embedloom.cli.server import open_store, read_settings
from store import keys
from store.backup import copy_installation
from store.database import SQLITE_FILE
from store.settings import Settings
from store.store import Store


def back_up(folder: Path) -> None:
    _copy(read_settings(), _data_folder(folder))
    print(f"The backup is in {folder}.")


def restore(folder: Path) -> None:
    restored = _copy(_data_folder(folder), read_settings())
    print(f"Restored from {folder} into {restored.whereabouts}.")
    with restored.database.connect() as connection:
        suspended = keys.catch_up(connection, {}, revision=-1)
    if suspended:
        print(
            f"Its API keys ({len(suspended)}) are suspended, as any may have been revoked since. Start the server, "
            "list them with `embedloom keys`, and allow those that you still trust with `embedloom keys reinstate ID`."
        )


def _data_folder(folder: Path) -> Settings:
    return Settings(data_dir=folder, database_url=None, storage_url=None)


def _copy(source: Settings, target: Settings) -> Store:
    if source.database_url is None and not (source.data_dir / SQLITE_FILE).is_file():
        raise NotFound("no_data", f"There is no {SQLITE_FILE} in {source.data_dir}. Name the folder that has it.")
    original, copy = open_store(source), open_store(target)
    copy_installation(original, copy)
    return copy
