"""Test sets for search: queries, documents and relevance judgements, as BEIR and TREC have them; or pairs."""

import html
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from core.errors import Invalid
from core.evaluation.base import Inputs
from core.evaluation.testsets import Questions, Row, Sheet, TestSetReader, read_sheets
from core.tables import streams
from core.tables.archives import files_of

# Names of columns, as `loosely` spells them, the likeliest first.
_QUERY_ID = ["queryid", "qid", "topic", "topicid", "query"]
_DOCUMENT_ID = ["corpusid", "docid", "documentid", "docno", "pid", "document", "doc"]
_GRADE = ["score", "relevance", "rel", "grade", "label", "judgement", "judgment"]
_ID = ["id", "docid", "documentid", "docno", "queryid", "qid", "pid", "key"]
_TEXT = ["text", "contents", "content", "body", "abstract", "query", "question", "message", "sentence"]
_KEY = ["key", "label", "click", "clicked", "category", "intent", "item", *_DOCUMENT_ID, "id"]

_TREC_START = re.compile(rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<(doc|top|topics?)\b", re.IGNORECASE)
_TREC_RECORD = re.compile(r"<(?:doc|top|topic)\b([^<>]*)>", re.IGNORECASE)
_TREC_ID = re.compile(r"<(?:docno|num)>\s*(?:Number:\s*)?([^<\s]+)", re.IGNORECASE)
_TREC_NUMBER = re.compile(r'\bnumber="([^"]+)"')
_TREC_TITLE = re.compile(r"<(?:title|query)>\s*(?:Topic:)?([^<]*)", re.IGNORECASE)
_TAG = re.compile(r"</?[A-Za-z][^<>]*>")


class Judgement(NamedTuple):
    """How relevant a document is to a query. A grade of 0 or less means not at all."""

    query: str
    document: str
    grade: float


class Entry(NamedTuple):
    """A query or a document."""

    id: str
    text: str


def is_beir_folder(name: str, inputs: Inputs) -> bool:
    """Whether the dataset is an archive that holds the queries beside their judgements."""
    with files_of(inputs.source(name), inputs.limits) as files:
        return len(files) > 1 and any(PurePosixPath(file.name).name.startswith("queries.jsonl") for file in files)


def read_judgements(name: str, reader: TestSetReader, inputs: Inputs) -> Questions[Judgement]:
    """BEIR's query, document and grade; or TREC's qrels, which have an unused column after the query."""
    expected = "a query's id, a document's id and a grade"
    questions: Questions[Judgement] = Questions([], [])
    for whole in read_sheets(name, reader, inputs):
        sheet = whole.below_header([*_QUERY_ID, *_DOCUMENT_ID, *_GRADE], _names_the_grades)
        if not sheet.filled:
            raise sheet.bad_row(None, expected)
        places = sheet.given_places(expected, 3) or _judgement_places(sheet)
        for row in sheet.filled:
            query, document, grade = map(row.cell, places)
            if not (query and document and _is_grade(grade)):
                raise sheet.bad_row(row, expected)
            questions.records.append(Judgement(query, document, float(grade.replace(",", "."))))
        questions.read_as.append(sheet.read_as(places))
    return questions


def _is_grade(cell: str) -> bool:
    return re.fullmatch(r"[+-]?[0-9]{1,9}([.,][0-9]*)?", cell) is not None


def _names_the_grades(rows: list[Row]) -> bool:
    return not any(map(_is_grade, rows[0].cells))


def _judgement_places(sheet: Sheet) -> list[int]:
    named = [at for names in (_QUERY_ID, _DOCUMENT_ID, _GRADE) if (at := sheet.named(names)) is not None]
    return named if len(named) == 3 else [0, 2, 3] if len(sheet.filled[0].cells) == 4 else [0, 1, 2]


def read_entries(name: str, reader: TestSetReader, inputs: Inputs) -> Questions[Entry]:
    """Queries or documents: a table of ids and texts, in which a title precedes its text; or TREC's tags."""
    questions = _read_trec(name, reader, inputs) or _read_table(name, reader, inputs)
    texts: dict[str, str] = {}
    for entry in questions.records:
        if texts.setdefault(entry.id, entry.text) != entry.text:
            message = f"{name} has two texts with the id {entry.id[:100]!r}. Correct it, or name the columns."
            raise Invalid("bad_test_set", message, dataset=name)
    return Questions(list(map(Entry._make, texts.items())), questions.read_as)


def _read_table(name: str, reader: TestSetReader, inputs: Inputs) -> Questions[Entry]:
    expected = "an id and a text"
    questions: Questions[Entry] = Questions([], [])
    for whole in read_sheets(name, reader, inputs, aside=None):
        sheet = whole.below_header([*_ID, "title", *_TEXT], lambda _: False)
        if not sheet.filled:
            raise sheet.bad_row(None, expected)
        places = list(map(sheet.place, reader.columns)) if reader.columns else _entry_places(sheet)
        for row in sheet.filled:
            if not row.cell(places[0]):
                raise sheet.bad_row(row, expected)
            questions.records.append(Entry(row.cell(places[0]), " ".join(filter(None, map(row.cell, places[1:])))))
        questions.read_as.append(sheet.read_as(places))
    return questions


def _entry_places(sheet: Sheet) -> list[int]:
    key, texts = sheet.named(_ID), [at for at in (sheet.named(["title"]), sheet.named(_TEXT)) if at is not None]
    if key is not None and texts:
        return [key, *texts]
    width = max(len(row.cells) for row in sheet.filled)
    if width == 2 or (width > 2 and sheet.layout.delimiter == " "):
        return list(range(width))
    way_out = "Set `columns` in the file's reader to the id, and then to the columns of text."
    raise sheet.refusal(f"{sheet.name} is not two columns, an id and a text", way_out)


def _read_trec(name: str, reader: TestSetReader, inputs: Inputs) -> Questions[Entry] | None:
    with files_of(inputs.source(name), inputs.limits, reader.files) as files:
        if reader.table or not _TREC_START.match(streams.first_bytes(files[0], inputs.limits)):
            return None
    sheets = read_sheets(name, reader.model_copy(update={"table": "text"}), inputs, aside=None)
    tagged = (" ".join(word for row in sheet.rows for word in row.cells) for sheet in sheets)
    entries = [entry for text in tagged for entry in _trec_entries(name, text)]
    return Questions(entries, [{"dataset": name, "table": "trec"}])


def _trec_entries(name: str, tagged: str) -> Iterator[Entry]:
    """Of a <DOC>, all the text but its number. Of a topic, the title."""
    parts = _TREC_RECORD.split(tagged)
    for count, (attributes, record) in enumerate(zip(parts[1::2], parts[2::2], strict=True), 1):
        if not (number := _TREC_NUMBER.search(attributes) or _TREC_ID.search(record)):
            raise Invalid("bad_test_set", f"Record {count} of {name} has no <DOCNO> or <num>.", dataset=name)
        title = None if number[0].lower().startswith("<docno") else _TREC_TITLE.search(record)
        text = title[1] if title else _TAG.sub(" ", record.replace(number[0], "", 1))
        # Early topics are numbered 051, and judged as 51.
        key = number[1].lstrip("0") or "0" if title and number[1].isdecimal() else number[1]
        yield Entry(key, " ".join(html.unescape(text).split()))


def read_pairs(name: str, reader: TestSetReader, inputs: Inputs) -> Questions[Judgement]:
    """A text, and the key that it led to. The text is its own id."""
    expected = "a text and a key"
    questions: Questions[Judgement] = Questions([], [])
    for whole in read_sheets(name, reader, inputs, aside=None):
        sheet = whole.below_header([*_TEXT, *_KEY], lambda _: False)
        if not sheet.filled:
            raise sheet.bad_row(None, expected)
        text, key = sheet.given_places(expected, 2) or _pair_places(sheet)
        pairs = [(row.cell(text), row.cell(key)) for row in sheet.filled]
        questions.records.extend(Judgement(*pair, 1) for pair in pairs if all(pair))  # a search may lead to no click
        questions.read_as.append(sheet.read_as([text, key]))
    return questions


def _pair_places(sheet: Sheet) -> list[int]:
    text, key = sheet.named(_TEXT), sheet.named(_KEY)
    if text is not None and key is not None:
        return [text, key]
    if len(places := sheet.places_beside_index(2)) != 2:
        way_out = "Set `reader.columns` to the text and the key or, if it holds judgements, name the `queries`."
        raise sheet.refusal(f"{sheet.name} is not two columns, a text and a key", way_out)
    return sorted(places, key=lambda at: -sum(row.cell(at).count(" ") for row in sheet.filled))  # texts have more words
