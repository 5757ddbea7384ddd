"""Test sets with labels: texts for classification, and tokens for tagging."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from itertools import groupby

from core.evaluation.base import Inputs
from core.evaluation.testsets import Questions, Row, Sheet, TestSetReader, read_sheets
from core.tables.layout import Column, position_of

Labelled = tuple[str, str]
"""A label and a text."""
Sentence = list[tuple[str, str]]
"""Tokens with their tags."""

# Names of columns, as `loosely` spells them, the likeliest first.
_LABEL = ["label", "category", "class", "intent", "sentiment"]
_TEXT = ["text", "sentence", "review"]
_TOKEN = ["token", "word", "form"]
_TAG = ["tag", "ner", "label", "upos", "pos"]

_FASTTEXT = "__label__"
_LABEL_FIRST = rf"({_FASTTEXT}\S+|[A-Z]+:[a-z]+) "  # fastText's lines, and TREC's
_LONGEST_NAME = 3  # words, of a column
_CONLL_COMMENT = r'"?# ?[\w.:-]+( [\w.-]+)? ?= '
_CONLLU_WIDTH = 10
_CONLLU_PLACES = [1, 3]  # FORM and UPOS
_CONLLU_EXTRA = re.compile(r"\d+[-.]\d+")  # a contraction, whose words follow it, or a word that is only implied


def read_labelled(
    name: str, reader: TestSetReader, inputs: Inputs, columns: tuple[Column, Column], labels: Collection[str] = ()
) -> Questions[Labelled]:
    """A table that has these `columns`, any two columns in either order, or lines that each begin with a label.

    `labels` are those known from another file. Their case means nothing, and a row with no text is no example.
    """
    questions: Questions[Labelled] = Questions([], [])
    if reader.columns is None and columns != (_LABEL[0], _TEXT[0]):
        reader = reader.model_copy(update={"columns": list(columns)})
    for whole in read_sheets(name, reader, inputs, aside=None, spaced=_LABEL_FIRST):
        if whole.layout.delimiter == " " and (reader.delimiter or _begin_with_labels(whole.filled)):
            whole = replace(whole, rows=[Row(line, _label_and_text(words)) for line, words in whole.filled])
        sheet = whole.below_header([*_LABEL, *_TEXT], lambda rows: _names_the_labels(rows, labels))
        label, text = _labelled_places(sheet, labels)
        used = {row.cell(label) for row in sheet.filled if row.cell(text)}
        width = max(len(sheet.names or []), label + 1, text + 1)
        for row in sheet.filled:
            is_whole = row.cell(text) or row.cell(label) in used
            if not is_whole or (len(row.cells) > width and not reader.columns):
                raise sheet.bad_row(row, "a label and a text")
            if row.cell(label) and row.cell(text):
                questions.records.append((row.cell(label).casefold(), row.cell(text)))
        questions.read_as.append(sheet.read_as([label, text]))
    return questions


def _begin_with_labels(rows: list[Row]) -> bool:
    return all(re.match(_LABEL_FIRST, f"{row.cells[0]} ") for row in rows[:3])


def _label_and_text(words: list[str]) -> list[str]:
    """Of several labels, the first. The others would give the answer away as part of the text."""
    return [words[0], " ".join(word for word in words[1:] if not word.startswith(_FASTTEXT))]


def _label_first(rows: list[Row], places: list[int], labels: Collection[str]) -> list[int]:
    """Of two columns, that of labels is the one that repeats itself more."""
    return sorted(places, key=lambda at: len({row.cell(at).casefold() for row in rows} | {*labels}))


def _names_the_labels(rows: list[Row], labels: Collection[str]) -> bool:
    """Whether the first row is short names, of which the one above the labels is no label."""
    places = list(range(len(rows[0].cells)))
    label = _label_first(rows, places, labels)[0]
    is_label = rows[0].cells[label].casefold() in {*labels, *(row.cell(label).casefold() for row in rows[1:])}
    return not is_label and all(len(cell.split()) <= _LONGEST_NAME for cell in rows[0].cells)


def _labelled_places(sheet: Sheet, labels: Collection[str]) -> list[int]:
    places, given = sheet.places_beside_index(2), sheet.reader.columns
    # Names that were meant for the wider of a task's two files do not bind a file that has no header.
    if given and (sheet.names or len(places) != 2 or all(map(position_of, given))):
        return sheet.given_places("the label and the text", 2) or []
    label, text = sheet.named(_LABEL), sheet.named(_TEXT)
    if label is not None and text is not None:
        return [label, text]
    if len(places) != 2 or not any(len(row.cells) > 1 for row in sheet.filled):
        way_out = "For a wider table, set `label_column` and `text_column` to names in its header, or to positions."
        raise sheet.refusal(f"{sheet.name} is not two columns, a label and a text", way_out)
    return _label_first(sheet.filled, places, labels)


def read_tagged(name: str, reader: TestSetReader, inputs: Inputs) -> Questions[Sentence]:
    """A token on each row and an empty row after each sentence, as in CoNLL and CoNLL-U."""
    questions: Questions[Sentence] = Questions([], [])
    for whole in read_sheets(name, reader, inputs, _CONLL_COMMENT):
        sheet = whole.below_header([*_TOKEN, *_TAG], lambda _: False)
        widths = Counter(len(row.cells) for row in sheet.rows if len(row.cells) > 1)
        if not widths:
            raise sheet.bad_row(None, "a token and its tag")
        width = max(widths, key=widths.__getitem__)
        token, tag = sheet.given_places("the token and its tag", 2) or _tagged_places(sheet, width)
        for filled, rows in groupby(sheet.rows, key=lambda row: row.cell(0) != "-DOCSTART-" and bool(row.cells)):
            sentence = []
            for row in rows if filled else ():
                if width == _CONLLU_WIDTH and _CONLLU_EXTRA.fullmatch(row.cells[0]):
                    continue
                if len(row.cells) == width and row.cell(token) and row.cell(tag):
                    sentence.append((row.cell(token), row.cell(tag)))
                elif not row.cells[0].startswith("#"):
                    raise sheet.bad_row(row, f"{width} fields, among them a token and its tag")
            if sentence:
                questions.records.append(sentence)
        questions.read_as.append(sheet.read_as([token, tag]))
    return questions


def _tagged_places(sheet: Sheet, width: int) -> list[int]:
    token, tag = sheet.named(_TOKEN), sheet.named(_TAG)
    if token is not None and tag is not None:
        return [token, tag]
    firsts = [row.cells[0] for row in sheet.rows if len(row.cells) == width]
    if width == 2:  # tags repeat themselves far more than tokens
        return [1, 0] if 2 * len(set(firsts)) < len({row.cell(1) for row in sheet.rows}) else [0, 1]
    if 2 * sum(map(str.isdecimal, firsts)) <= len(firsts):
        return [0, width - 1]
    if width in (3, _CONLLU_WIDTH):  # the tokens are numbered
        return [1, 2] if width == 3 else _CONLLU_PLACES
    cause = f"{sheet.name} numbers its tokens, and has {width - 2} columns that could hold their tags"
    way_out = "Set the task's `reader.columns` to the token and the tag, such as [2, 3]."
    raise sheet.refusal(cause, way_out, reader={"columns": [2, 3]})
