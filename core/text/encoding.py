"""Datasets to an encoded corpus. Threads tokenise blocks and write them; only the numbering of keys goes in order."""

from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import numpy as np

from core import folders
from core.arrays import Ids
from core.corpus import Corpus
from core.errors import Invalid, TooLarge
from core.limits import Limits, release_freed_memory
from core.progress import Progress, Report, ignore
from core.source import Source
from core.text.blocks import Block, Text, check_column, read_blocks, share, token_too_long
from core.text.collocations import find_pairs, join_pairs
from core.text.corpus_builder import CorpusBuilder, renumber
from core.text.events import read_events
from core.text.interning import Spans
from core.text.phrases import Phrases
from core.text.reader import Reader
from core.text.splitting import Tokens, tokenize
from core.text.streams import naming_bad_text
from core.text.tokenizer import check_script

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
    draft = CorpusBuilder(folder, threads)
    if part[1] > 1 and reader.phrases and phrases is None:
        with TemporaryDirectory(dir=folder) as whole:
            phrases = encode(sources, reader, Path(whole), limits, threads, report).phrases
    reading = _Reading(sources, reader, limits, draft, report, part)
    with ThreadPoolExecutor(threads) as pool, closing(reading.blocks(folder)) as blocks:
        tokenised = _in_order(pool, reading.tokenize, blocks, threads)
        deque(_in_order(pool, reading.write, map(reading.number, tokenised), threads), maxlen=0)
    release_freed_memory()
    tally = reading.tally()
    if not draft.size and part[1] == 1:
        counts = ", ".join(f"{name} {count:,}" for name, count in tally.items())
        message = f"No tokens were found ({counts}). Preview the dataset with this reader to see how it is read."
        raise Invalid("empty_corpus", message, **tally)
    if not reading.saw_text:  # so that queries, too, are taken as written
        reader = reader.model_copy(update={"tokenizer": "whitespace"})
    if reader.tokenizer == "words":
        check_script(_sample(draft.table.spans, draft.arrays()[0]))
    phrases = _join_phrases(draft, reader, phrases, limits, report)
    vocabulary = draft.finish()
    folders.save(Corpus(*draft.arrays(), vocabulary, reader, phrases, tally | {"tokens": draft.size}), folder)
    return folders.load(Corpus, folder)


def warm_up() -> None:
    """Load the kernels that every corpus needs, or compile them; and the dictionary of Chinese."""
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "words.txt")
        path.write_text("Oak and/or elm 橡树", encoding="utf-8")
        encode([Source(path.name, path, "")], Reader(), Path(scratch), Limits())


class _Reading:
    """The steps that each block goes through, in the order of their methods."""

    def __init__(
        self,
        sources: Sequence[Source],
        reader: Reader,
        limits: Limits,
        draft: CorpusBuilder,
        report: Report,
        part: tuple[int, int],
    ) -> None:
        self.sources, self.reader, self.limits, self.draft = sources, reader, limits, draft
        self.report, self.part = report, part
        self.saw_text = False
        self._dropped: Counter[str] = Counter()
        self._breaks = self._bytes_read = 0
        self._bytes = sum(source.path.stat().st_size for source in sources)

    def blocks(self, scratch: Path) -> Generator[Block, None, None]:
        check_column(self.sources, self.reader)
        how = self.reader, self.limits, self._dropped, self._advance
        blocks: Iterable[Block]
        if self.reader.events:
            blocks = read_events(self.sources, *how, scratch=scratch, threads=self.draft.threads)
        else:
            blocks = (block for source in self.sources for block in read_blocks(source, *how))
        for block in blocks:
            self.saw_text |= isinstance(block, Text) and not block.utf8.isspace()
            yield share(block, *self.part) if self.part[1] > 1 else block

    def tokenize(self, block: Block) -> Tokens:
        if isinstance(block, Text):
            with naming_bad_text(block.source, self.limits, self.reader.encoding):
                tokens = tokenize(block.utf8, self.reader.tokenizer)
        else:
            coded = block.tokens.dictionary_encode()
            _, offsets, text = coded.dictionary.buffers()
            keys = Spans.packed(text, np.frombuffer(offsets, np.int32, len(coded.dictionary) + 1))
            tokens = Tokens(keys, coded.indices.to_numpy().copy(), block.breaks)
        if len(long := np.flatnonzero(tokens.keys.stops - tokens.keys.starts > self.limits.max_token_bytes)):
            if isinstance(block, Text) and self.reader.tokenizer == "words":
                check_script(_sample(tokens.keys, tokens.ids))
            raise token_too_long(tokens.keys.string(long[0]), self.limits)
        return tokens

    def number(self, tokens: Tokens) -> tuple[int, Ids, Ids]:
        table = self.draft.table
        numbers = table.add(tokens.keys)
        if table.text_bytes > min(_MOST_KEY_TEXT, self.limits.max_job_memory - len(table) * _BYTES_PER_KEY):
            message = (
                f"The data has over {len(table):,} distinct keys, more than a job's memory holds. "
                "Remove tokens such as hashes and ids, or raise EMBEDLOOM_MAX_JOB_MEMORY."
            )
            raise TooLarge("vocabulary_too_large", message, limit=self.limits.max_job_memory)
        self._breaks += len(tokens.breaks)
        return self.draft.reserve(len(tokens.ids), tokens.breaks), tokens.ids, numbers

    def write(self, numbered: tuple[int, Ids, Ids]) -> None:
        place, ids, numbers = numbered
        renumber(ids, numbers)
        self.draft.token_file.write(place, ids)

    def tally(self) -> dict[str, int]:
        if self.reader.events:
            rows = {"rows_read": 0, "rows_empty": 0, "sequences": self.draft.lines}
        else:
            rows = {"rows_read": self._breaks, "rows_empty": self._breaks - self.draft.lines}
        return rows | (self._dropped if self.part[0] == 0 else {})

    def _advance(self, size: int) -> None:
        self._bytes_read += size
        self.report(Progress(stage="reading", percent=min(100, 100 * self._bytes_read / max(1, self._bytes))))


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
    draft: CorpusBuilder, reader: Reader, given: Phrases | None, limits: Limits, report: Report
) -> Phrases | None:
    if given is not None:
        for number in range(given.passes):
            join_pairs(draft, list(given.of_pass(number)), limits.max_token_bytes)
        return given
    if (settings := reader.phrase_settings) is None:
        return None
    passes = []
    for number in range(settings.passes):
        report(Progress(stage="phrases", percent=100 * number / settings.passes))
        passes.append(find_pairs(draft, settings))
        join_pairs(draft, passes[-1], limits.max_token_bytes)
    return Phrases.of(passes)
