"""Datasets to an encoded corpus. Threads tokenise blocks and write them; only the numbering of keys goes in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from core import folders
from core.arrays import Ids
from core.corpus import Corpus
from core.errors import Invalid, TooLarge
from core.limits import Limits, release_freed_memory
from core.progress import Progress, Report, ignore
from core.source import Source
from core.tables.streams import Advance
from core.text.account import Account
from core.text.blocks import Block, TextBlock, read_blocks, share, token_too_long
from core.text.collocations import find_pairs, join_pairs
from core.text.corpus_builder import ArrayFile, CorpusBuilder, renumber
from core.text.files import corpus_files, in_percent
from core.text.interning import KeyTable, Spans
from core.text.phrases import Phrases
from core.text.reader import Reader
from core.text.sequences import Log
from core.text.splitting import Tokens, tokenize
from core.text.tokenizer import tokenizer_for

if TYPE_CHECKING:
    import pyarrow as pa

T = TypeVar("T")
R = TypeVar("R")

_BYTES_PER_KEY = 200  # beside its text: the table, the counts, and sorting them
_MOST_KEY_TEXT = 3 << 30
_SAMPLE = 1000


def encode(
    sources: Sequence[Source],
    reader: Reader,
    folder: Path,
    limits: Limits,
    threads: int = 1,
    report: Report = ignore,
    *,
    phrases: Phrases | None = None,
    part: tuple[int, int] = (0, 1),
) -> Corpus:
    """Fill `folder`, which `folders.load(Corpus, folder)` reopens. The result does not depend on `threads`.

    `phrases`, if given, are joined instead of any that the reader would find. `part` (i, n) reads the i-th of n
    interleaved parts, which may be empty. Their lines and tallies add up to the whole, and they share its phrases.
    """
    if part[1] > 1 and reader.phrases and phrases is None:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder) as whole:
            phrases = encode(sources, reader, Path(whole), limits, threads, report).phrases
    builder, account = CorpusBuilder(folder, threads), Account()
    reading = _Reading(reader, limits, builder, account, part)
    of_log: dict[str, Any] = {}
    with corpus_files(sources, reader, limits) as files:
        advance = in_percent(files, lambda percent: report(Progress(stage="reading", percent=percent)))
        if reader.events:
            of_log = reading.encode_events(files, advance, folder)
        else:
            reading.encode_lines(files, advance)
    release_freed_memory()
    tally = reading.tally()
    if not builder.size and part[1] == 1:
        counts = ", ".join(f"{name} {count:,}" for name, count in tally.items())
        message = f"No tokens were found ({counts}). Preview the dataset with this reader to see how it is read."
        raise Invalid("empty_corpus", message, **tally)
    if not reading.saw_text:  # so that queries, too, are taken as written
        reader = reader.model_copy(update={"tokenizer": "whitespace"})
    tokenizer_for(reader).check_script(_sample(builder.table.spans, builder.arrays()[0]))
    phrases = _join_phrases(builder, reader, phrases, limits, report)
    if phrases is not None:  # two events have become one token
        of_log |= {"times": None, "weights": None}
    vocabulary = builder.finish()
    tally["tokens"] = builder.size
    corpus = Corpus(*builder.arrays(), vocabulary, reader, phrases, tally, account.layouts, account.notices, **of_log)
    folders.save(corpus, folder)
    return folders.load(Corpus, folder)


def warm_up() -> None:
    """Load the kernels that every corpus needs, or compile them; and the dictionary of Chinese."""
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "words.txt")
        path.write_text("Oak and/or elm 橡树", encoding="utf-8")
        encode([Source(path.name, path, "")], Reader(), Path(scratch), Limits())


class _Reading:
    """Fills a CorpusBuilder, from lines or from events."""

    def __init__(
        self, reader: Reader, limits: Limits, builder: CorpusBuilder, account: Account, part: tuple[int, int]
    ) -> None:
        self.reader, self.limits, self.builder, self.account, self.part = reader, limits, builder, account, part
        self.saw_text = False
        self._tokenizer = tokenizer_for(reader)
        self._breaks = 0

    def encode_lines(self, files: Sequence[Source], advance: Advance) -> None:
        """Each block is tokenised, numbered and written."""
        threads = self.builder.threads
        with (
            ThreadPoolExecutor(threads) as pool,
            closing(read_blocks(files, self.reader, self.limits, self.account, advance)) as blocks,
        ):
            tokenised = _in_order(pool, self._tokenize, map(self._own_share, blocks), threads)
            deque(_in_order(pool, self._write, map(self._reserve, tokenised), threads), maxlen=0)

    def encode_events(self, files: Sequence[Source], advance: Advance, folder: Path) -> dict[str, Any]:
        """Returns the fields that the Corpus of a log has beside its tokens."""
        builder, group_table = self.builder, KeyTable()
        types = {"groups": np.int32, "times": np.float64, "weights": np.float32}
        arrays = {name: ArrayFile(folder / f"{name}.npy", kind) for name, kind in types.items()}
        sizes = dict.fromkeys(arrays, 0)

        def number_items(strings: "pa.Array") -> Ids:
            self._check_lengths(spans := _spans(strings))
            return self._number(builder.table, spans)

        with TemporaryDirectory(dir=folder) as scratch:
            log = Log(self.reader, self.limits, self.account, Path(scratch))
            log.read(files, number_items, lambda strings: self._number(group_table, _spans(strings)), advance)
            log.settle()
            group_ids = group_table.keys(np.arange(len(group_table)))
            group_table = KeyTable()  # its memory goes to the sort
            release_freed_memory()
            for block in log.sorted(builder.threads, self.part):
                advance(0)
                builder.token_file.write(builder.reserve(len(block.items), block.starts), block.items)
                kept = {"groups": block.groups[block.starts], "times": block.times, "weights": block.weights}
                for name, values in kept.items():
                    if values is not None:
                        arrays[name].write(sizes[name], values)
                        sizes[name] += len(values)
        builder.reserve(0, np.zeros(1, np.int64))  # the end of the last line
        return {name: arrays[name].mapped(size) for name, size in sizes.items() if size} | {"group_ids": group_ids}

    def tally(self) -> dict[str, int]:
        if self.reader.events:
            rows = {"rows_read": 0, "rows_empty": 0, "sequences": self.builder.lines}
        else:
            rows = {"rows_read": self._breaks, "rows_empty": self._breaks - self.builder.lines}
        return rows | (self.account.tally if self.part[0] == 0 else {})

    def _own_share(self, block: Block) -> Block:
        self.saw_text |= isinstance(block, TextBlock) and not block.utf8.isspace()
        return share(block, *self.part) if self.part[1] > 1 else block

    def _tokenize(self, block: Block) -> Tokens:
        if not isinstance(block, TextBlock):
            coded = block.tokens.dictionary_encode()
            self._check_lengths(keys := _spans(coded.dictionary))
            return Tokens(keys, coded.indices.to_numpy().copy(), block.breaks)
        try:
            tokens = tokenize(block.utf8, self._tokenizer)
            self._check_lengths(tokens.keys)
        except UnicodeError:
            block.decode()  # to name the line
            raise
        except TooLarge:  # the cause may be a script without spaces
            self._tokenizer.check_script(_sample(tokens.keys, tokens.ids))
            raise
        return tokens

    def _check_lengths(self, keys: Spans) -> None:
        if len(long := np.flatnonzero(keys.stops - keys.starts > self.limits.max_token_bytes)):
            raise token_too_long(keys.string(long[0]), self.limits)

    def _number(self, table: KeyTable, keys: Spans) -> Ids:
        numbers = table.add(keys)
        if table.text_bytes > min(_MOST_KEY_TEXT, self.limits.max_job_memory - len(table) * _BYTES_PER_KEY):
            what = "keys" if table is self.builder.table else "groups"
            message = (
                f"The data has over {len(table):,} distinct {what}, more than a job's memory holds. "
                "Remove tokens such as hashes and ids, use less data, or raise EMBEDLOOM_MAX_JOB_MEMORY."
            )
            raise TooLarge("vocabulary_too_large", message, limit=self.limits.max_job_memory)
        return numbers

    def _reserve(self, tokens: Tokens) -> tuple[int, Ids, Ids]:
        numbers = self._number(self.builder.table, tokens.keys)
        self._breaks += len(tokens.breaks)
        return self.builder.reserve(len(tokens.ids), tokens.breaks), tokens.ids, numbers

    def _write(self, numbered: tuple[int, Ids, Ids]) -> None:
        place, ids, numbers = numbered
        renumber(ids, numbers)
        self.builder.token_file.write(place, ids)


def _spans(strings: "pa.Array") -> Spans:
    _, offsets, text = strings.buffers()
    return Spans.packed(text or b"", np.frombuffer(offsets, np.int32, len(strings) + 1, 4 * strings.offset))


def _in_order(pool: Executor, work: Callable[[T], R], inputs: Iterable[T], ahead: int) -> Iterator[R]:
    """As `pool.map`, which would take in all the inputs at once."""
    pending: deque[Future[R]] = deque()
    for value in inputs:
        pending.append(pool.submit(work, value))
        while len(pending) > ahead + 1 or (pending and pending[0].done()):
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def _sample(keys: Spans, ids: Ids) -> list[str]:
    return [keys.string(key) for key in ids[:: len(ids) // _SAMPLE + 1].tolist()]


def _join_phrases(
    builder: CorpusBuilder, reader: Reader, given: Phrases | None, limits: Limits, report: Report
) -> Phrases | None:
    if given is not None:
        for number in range(given.passes):
            join_pairs(builder, list(given.of_pass(number)), limits.max_token_bytes)
        return given
    if (settings := reader.phrase_settings) is None:
        return None
    passes = []
    for number in range(settings.passes):
        report(Progress(stage="phrases", percent=100 * number / settings.passes))
        passes.append(find_pairs(builder, settings, are_words=reader.events is None))
        join_pairs(builder, passes[-1], limits.max_token_bytes)
    return Phrases.of(passes)
