"""Every format, by name. A new one is a module with READERS, WRITERS or both, and its name in the list below."""

from importlib import import_module

from core.formats.base import Read, Writer

_NAMES = ["word2vec", "text", "fasttext", "parquet", "npz", "bundle", "projector", "solr", "neighbors"]
_MODULES = [vars(import_module(f"core.formats.{name}")) for name in _NAMES]

READERS: dict[str, Read] = {name: read for module in _MODULES for name, read in module.get("READERS", {}).items()}
WRITERS: dict[str, Writer] = {name: out for module in _MODULES for name, out in module.get("WRITERS", {}).items()}
