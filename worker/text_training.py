"""A train job on documents or pairs: what it reads, and what it reports."""

from dataclasses import replace

import numpy as np

from core.arrays import Longs
from core.documents.words import LONGEST_TEXT, document_text
from core.errors import Invalid
from core.evaluation.base import Answers
from core.evaluation.retrieval import Retrieval
from core.evaluation.run import score_of
from core.evaluation.tasks import Score
from core.progress import Progress
from core.synonyms.gathering import gather_texts_beside
from core.text.account import Account
from core.text.files import corpus_files, in_percent
from core.text.pairs import PairLog, read_pairs
from core.training.cataloging import no_shared_key
from core.training.texts.pairs import HeldOutRanks
from core.training.texts.train import TextData, train_texts
from core.training.train import Trained
from core.vocabulary import Keys
from worker.compiling import working_seconds
from worker.run import Run

_K = 10


def text_model(run: Run) -> Trained:
    reader, account = run.reader, Account()
    if reader.phrases or reader.events or reader.column is not None:
        message = "Documents and pairs are read without reader.column, events or phrases. Leave that out."
        raise Invalid("invalid_request", message)
    data = _with_pairs(run, account) if run.request.datasets else _documents(run)
    if cut := sum(len(text) > LONGEST_TEXT for text in data.documents):
        account.notice(f"{cut:,} documents were read up to character {LONGEST_TEXT:,} only. Split them into sections.")
    add_evidence = gather_texts_beside(*_lines(data), reader)
    live = run.reference.dim if run.reference and run.reference.texts else None
    trained = train_texts(data, reader, run.params, run.job.settings, run.pretrained, run.job.report, live)
    if trained.held_out:
        run.scores.append(_score(run, trained.held_out))
    tally, notices = dict(account.tally) | trained.tally, account.notices + trained.notices
    return Trained(add_evidence(trained.embedding), trained.losses, tally, notices, account.layouts)


def _documents(run: Run) -> TextData:
    """The catalog, with no pair."""
    catalog, none = run.catalog, np.zeros(0, np.int32)
    assert catalog is not None
    documents = list(map(document_text, zip(*catalog.features.values(), strict=True)))
    return TextData(catalog.keys, documents, [], none, none)


def _with_pairs(run: Run, account: Account) -> TextData:
    log = _read_pairs(run, account)
    if run.catalog is None:
        by_count = np.argsort(-np.bincount(log.key_of, minlength=len(log.keys)), kind="stable")
        rows = np.argsort(by_count)
        used = by_count[: len(np.unique(log.key_of))]  # a fraction of the log may lack some
        data = TextData(Keys.of(log.keys).take(used), [], [], log.text_of, log.key_of)
    else:
        data, rows = _documents(run), run.catalog.keys.rows_of(log.keys)
    # The catalog says what there is to find: old clicks must not bring a deleted document back.
    kept = rows[log.key_of] >= 0
    if run.catalog and not kept.any():
        raise no_shared_key(run.catalog)
    if lost := np.count_nonzero(~kept):
        account.count("pairs_not_in_catalog", lost)
        account.notice(f"{lost:,} of {len(kept):,} pairs are of keys that the catalog lacks, and were left out.")
    account.count("pairs", np.count_nonzero(kept))
    texts, text_of = np.unique(log.text_of[kept], return_inverse=True)
    written = [log.texts[text] for text in texts.tolist()]
    data = replace(
        data, texts=written, text_of=text_of.astype(np.int32), key_of=rows[log.key_of[kept]].astype(np.int32)
    )
    if len(data.keys) < 2:
        raise Invalid("no_pairs", "Every pair has the same key, so there is nothing to tell apart. Check pairs.key.")
    return data


def _read_pairs(run: Run, account: Account) -> PairLog:
    started, job = working_seconds(), run.job
    with corpus_files(run.sources, run.reader, job.settings) as files:
        advance = in_percent(files, lambda percent: job.report(Progress(stage="reading", percent=percent)))
        log = read_pairs(files, run.reader, job.settings, account, advance)
    run.reading_seconds += working_seconds() - started
    if not log.texts:
        message = "No row has both a text and a key. Preview the dataset with this reader to see how it is read."
        raise Invalid("empty_corpus", message, **account.tally)
    first = max(1, round(run.fraction * len(log.key_of)))
    return replace(log, text_of=log.text_of[:first], key_of=log.key_of[:first])


def _lines(data: TextData) -> tuple[list[str], Longs | None]:
    """The texts that synonyms are sought in, and the key that each led to, or -1."""
    if not data.texts:
        return data.documents, None
    texts = [data.texts[text] for text in data.text_of.tolist()]
    return data.documents + texts, np.concatenate([np.full(len(data.documents), -1), data.key_of])


def _score(run: Run, held_out: HeldOutRanks) -> Score:
    """In the terms of the task `retrieval`, with one relevant key for each text."""

    def figures(ranks: Longs) -> dict[str, float]:
        found = ranks <= _K
        by_name = {"ndcg": found / np.log2(1 + ranks), "recall": found, "mrr": found / ranks, "accuracy": ranks == 1}
        return {name: float(outcomes.mean()) for name, outcomes in by_name.items()}

    ranks = held_out.after
    beside = figures(ranks) | {"held_out": True, "baselines": {"before_training": figures(held_out.before)}}
    answers = Answers(np.ones(len(ranks), np.bool_), (ranks <= _K) / np.log2(1 + ranks), beside)
    task = Retrieval(kind="retrieval", dataset=run.request.datasets[0], k=_K)
    return score_of(task, answers, ["held out", str(run.params.seed), *(source.sha256 for source in run.sources)])
