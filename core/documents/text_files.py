"""An archive of text files as a catalog: each file is a document, and its path is its key."""

import codecs
import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from core.catalog_table import CatalogLayout, CatalogTable
from core.documents.words import LONGEST_TEXT
from core.errors import Invalid
from core.limits import Limits
from core.progress import Progress, Report
from core.source import Source
from core.tables import streams
from core.tables.archives import Member, files_of
from core.tables.opening import is_table
from core.text.markup import strip_html
from core.vocabulary import Keys

_COLUMNS = "path", "title", "folder", "text"
_HTML = {".html", ".htm", ".xhtml"}
_LONGEST_TITLE = 200
_FRONT_MATTER = re.compile(r"\A---\n(.*?\n)---\n", re.DOTALL)
_DECLARED_TITLE = re.compile(r"^title: *(.+)", re.MULTILINE)
_FIRST_WORDS = re.compile(r"\w.*")


def read_text_files(source: Source, layout: CatalogLayout, limits: Limits, report: Report) -> CatalogTable | None:
    """None if the dataset is a table, or an archive of tables. Files that are not text are counted and left out."""
    with files_of(source, limits, layout.files) as files:
        if not _are_documents(files, layout):
            return None
        _check_names(source, layout)
        texts: dict[str, str] = {}
        for done, file in enumerate(files):
            report(Progress(stage="reading", percent=100 * done / len(files)))
            if (text := _text_of(file, layout, limits)) is not None:
                texts[file.name.removeprefix(f"{source.name}/").removeprefix("./")] = text
    others = len(files) - len(texts)
    advice = "Save PDFs and Office documents as text first."
    if not texts:
        raise Invalid("not_text", f"No file of {source.name} is text. {advice}", dataset=source.name)
    columns: dict[str, list[Any]] = {
        "path": list(texts),
        "title": list(map(_title_of, texts.values())),
        "folder": [str(PurePosixPath(path).parent) for path in texts],
        "text": list(texts.values()),
    }
    shown = [str(name) for name in layout.columns or ("title", "folder") if name != "text"]
    return CatalogTable(
        keys=Keys.of(texts),
        features={str(name): columns[str(name)] for name in layout.features or ["text"]},
        attributes={name: columns[name] for name in shown},
        tally={"catalog_keys": len(texts)} | ({"catalog_files_not_text": others} if others else {}),
        notices=[f"{others:,} of {len(files):,} files are not text, and were left out. {advice}"] if others else [],
        layout={"table": "text", "encoding": layout.encoding, "key": "path", "file_count": len(texts)},
    )


def _are_documents(files: Sequence[Source], layout: CatalogLayout) -> bool:
    if not isinstance(files[0], Member) or layout.table:
        return isinstance(files[0], Member) and layout.table == "text"
    describes_table = layout.key not in (None, "path") or layout.delimiter is not None or layout.header is not None
    return not describes_table and 2 * sum(is_table(file.name) for file in files) < len(files)


def _check_names(source: Source, layout: CatalogLayout) -> None:
    named = [*(layout.features or ()), *(layout.columns or ())]
    if unknown := [name for name in named if name not in _COLUMNS]:
        message = f"{source.name} holds text files, which have no column {unknown[0]!r}. They have {_COLUMNS}."
        raise Invalid("unknown_column", message, dataset=source.name, columns=list(_COLUMNS))


def _text_of(file: Source, layout: CatalogLayout, limits: Limits) -> str | None:
    """None for a file that is not text."""
    start, encoding = streams.first_bytes(file, limits), layout.encoding
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # as Notepad and PowerShell save it
        encoding = "utf-16"
    elif b"\0" in start and not encoding.startswith(("utf-16", "utf-32")):
        return None
    text = ""
    try:
        for page in streams.pages(file, limits, encoding):
            if len(text := text + page.utf8.decode()) > LONGEST_TEXT:
                break
    except Invalid as error:
        if error.code == "not_text":
            return None
        raise
    return strip_html(text) if streams.extension(file.name) in _HTML else text


def _title_of(text: str) -> str | None:
    """What Markdown's front matter declares, or else the first line that has a word."""
    front = _FRONT_MATTER.match(text)
    declared = front and _DECLARED_TITLE.search(front[1])
    found = _FIRST_WORDS.search(declared[1]) if declared else _FIRST_WORDS.search(text, front.end() if front else 0)
    return " ".join(found[0][:_LONGEST_TITLE].replace("\0", " ").split()).rstrip("#*\"' ") if found else None
