"""Synonyms for a search engine: a version's candidates, and the model's review of them."""

import asyncio
import heapq
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Self, get_args

from fastapi import APIRouter, Query, Request
from pydantic import AfterValidator, BaseModel, Field, StrictBool, TypeAdapter, model_validator

from app.errors import documented
from app.middleware.access import caller, needs
from app.routes.dependencies import NamePath, RefPath, StoreDep
from app.routes.pages import Page
from app.routes.queries.requests import example
from core.errors import Conflict, Invalid, NotFound, TooLarge
from core.schema import Schema
from core.search.queries import Key
from core.synonyms import analyzers
from core.synonyms.lexicon import examples_of, require_words
from core.synonyms.listing import Entry, entries
from core.synonyms.pairs import LONGEST_TERM, Decision, Kind, Status, folded, identity
from core.synonyms.rules import Review
from core.synonyms.solr_files import read_solr
from core.tables.layout import Encoding
from store import datasets, registry, synonyms
from store.requests.base import Ref, Sha256
from store.store import Store
from store.versions import Published

_PAIRS_PER_WRITE = 10_000  # writers take turns, and a running job must get one to renew its lease
_NAMED_TERMS = 10  # in a warning
_PLACE = TypeAdapter(tuple[float, str])

router = APIRouter(tags=["synonyms"], responses=documented(NotFound))

# A version's first listing takes seconds. However many are asked for, they take no thread from a query.
_threads = ThreadPoolExecutor(2, "synonyms")

Term = Annotated[
    str,
    Field(min_length=1, max_length=LONGEST_TERM, pattern=r"^[^\x00-\x1f\x7f-\x9f]*$"),
    AfterValidator(lambda term: " ".join(term.split())),
]


class SynonymsCall(Schema):
    status: Status = "candidate"
    kind: list[Kind] = Field([], max_length=20)
    """Only pairs of these kinds."""
    term: Term | None = None
    """Only pairs with this term."""
    since: Ref | None = None
    """A version's number, or an alias: only pairs that it does not propose."""
    limit: int = Field(100, ge=1, le=1000)
    """Entries on a page"""
    cursor: str = Field("", max_length=10_000)
    """The `next` of the page before"""


class SynonymExample(BaseModel):
    term: str = Field(examples=["pasword"])
    text: str = Field(examples=["i forgot my pasword and cannot log in"])


class SynonymPair(BaseModel):
    a: str = Field(examples=["pasword"])
    b: str = Field(examples=["password"])
    kind: Kind
    score: float | None = Field(description="From 0 to 1. Null if this version does not propose the pair.")
    status: Status
    one_way: bool = Field(description="A search for `a` also finds `b`, and not the reverse.")
    weight: float = Field(description="In an export with `weights`.")
    exported: bool = Field(description="Whether the default export has it.")
    examples: list[SynonymExample] = Field(description="From the corpus, so only for a key with the `write` scope.")


class SynonymsReply(Page[SynonymPair]):
    model: str = Field(examples=["search"])
    version: int = Field(examples=[1])
    counts: dict[Status, int] = Field(description="The pairs of each status that fit `kind`, `term` and `since`.")


class SynonymDecision(Schema):
    a: Term
    b: Term
    status: Status
    """`candidate` takes a decision back."""
    one_way: StrictBool = False
    """A search for `a` also finds `b`, and not the reverse."""
    weight: float = Field(1, gt=0, le=1)
    """In an export with `weights`, how much a match on the synonym counts."""

    @model_validator(mode="after")
    def _is_a_pair_of_words(self) -> Self:
        for term in self.a, self.b:
            if self.status == "accepted" and not analyzers.tokens(term):
                raise ValueError(f"{term!r} has no letter or digit, and a search engine would refuse a file with it")
        if folded(self.a) == folded(self.b) or not (self.a and self.b):
            raise ValueError("a and b must be two terms that differ in more than letter case")
        return self


class SynonymDecisions(Schema):
    model_config = example(decisions=[{"a": "soda", "b": "cola", "status": "accepted"}])

    decisions: list[SynonymDecision] = Field(max_length=_PAIRS_PER_WRITE, fail_fast=True)


class SynonymsImport(Schema):
    model_config = example(dataset="synonyms.txt")

    dataset: Key
    """A file in Solr's syntax."""
    sha256: Sha256 | None = None
    """The hash that the dataset's upload returned. The file is those bytes, whoever else uses the name."""
    encoding: Encoding = "utf-8"


class SynonymsChanged(Schema):
    model_config = example(model="search", changed=1, warnings=[])

    model: str
    changed: int
    """How many pairs differ from before."""
    warnings: list[str]


class SynonymsImported(SynonymsChanged):
    model_config = example(model="search", changed=308, warnings=[], rules=120, pairs=310, kept_rejected=2)

    rules: int
    pairs: int
    kept_rejected: int
    """Pairs of the file that a reviewer had rejected. They stay so."""


@router.get("/v1/models/{ref}/synonyms")
@needs("read")
async def list_synonyms(
    request: Request, ref: RefPath, call: Annotated[SynonymsCall, Query()], store: StoreDep
) -> SynonymsReply:
    """Pairs of terms that a search might treat as one, best first. A decided pair is no longer a `candidate`."""
    version: Published = await request.app.state.models.get(ref)
    require_words(version.embedding)
    earlier = None
    if call.since:
        caller().check_model(since := call.since if "@" in call.since else f"{version.model}@{call.since}")
        earlier = await request.app.state.models.get(since)
    may_quote = caller().has("write")
    return await asyncio.get_running_loop().run_in_executor(_threads, _page, store, version, earlier, call, may_quote)


def _page(
    store: Store, version: Published, earlier: Published | None, call: SynonymsCall, may_quote: bool
) -> SynonymsReply:
    after, term = _place(call.cursor), folded(call.term or "")
    candidates = version.synonyms
    seen = {identity(one.a, one.b) for one in earlier.synonyms} if earlier else set()
    with store.database.connect() as connection:
        review = Review(synonyms.read(connection, version.model))
    fitting = [
        entry
        for entry in entries(candidates, review)
        if entry.identity not in seen
        and (not call.kind or entry.kind in call.kind)
        and (not term or term in entry.identity.split("\t"))
    ]
    counts = Counter(entry.status for entry in fitting)
    left = (entry for entry in fitting if entry.status == call.status and entry.place > after)
    page = heapq.nsmallest(call.limit + 1, left, key=lambda entry: entry.place)

    def shown(entry: Entry) -> SynonymPair:
        terms = (entry.a, entry.b) if may_quote else ()
        examples = [SynonymExample(term=t, text=text) for t in terms for text in examples_of(version.embedding, t)]
        return SynonymPair.model_validate(entry._asdict() | {"examples": examples})

    return SynonymsReply(
        model=version.model,
        version=version.number,
        counts={status: counts[status] for status in get_args(Status)},
        data=list(map(shown, page[: call.limit])),
        next=urlsafe_b64encode(_PLACE.dump_json(page[-2].place)).decode() if len(page) > call.limit else None,
    )


def _place(cursor: str) -> tuple[float, str]:
    try:
        return _PLACE.validate_json(urlsafe_b64decode(cursor)) if cursor else (-2, "")
    except ValueError:
        raise Invalid("invalid_request", "cursor must be the `next` of the page before.") from None


@router.patch("/v1/models/{name}/synonyms", responses=documented(TooLarge))
@needs("write")
def review_synonyms(store: StoreDep, name: NamePath, body: SynonymDecisions) -> SynonymsChanged:
    """Accept or reject pairs, all at once. The terms need not be in any version."""
    decisions = [Decision(**dict(decision)) for decision in body.decisions]
    with store.database.write() as connection:
        changed = synonyms.decide(connection, name, decisions)
    return SynonymsChanged(model=name, changed=changed, warnings=_stop_word_warnings(decisions))


@router.post("/v1/models/{name}/synonyms", responses=documented(Conflict, TooLarge))
@needs("write")
def import_synonyms(store: StoreDep, name: NamePath, body: SynonymsImport) -> SynonymsImported:
    """Accept the pairs of an uploaded Solr synonyms file. It is checked whole before any change."""
    with store.database.connect() as connection:
        registry.attributes_revision(connection, name)
        dataset = datasets.get(connection, body.dataset, body.sha256)
    with datasets.opened(store, dataset) as source:
        file = read_solr(source, store.settings, body.encoding)
    with store.database.connect() as connection:
        decided = synonyms.read(connection, name)
    synonyms.check_room(len(decided.keys() | file.pairs.keys()))
    pairs = [pair for key, pair in file.pairs.items() if key not in decided or decided[key].status != "rejected"]
    changed = 0
    for start in range(0, len(pairs), _PAIRS_PER_WRITE):
        with store.database.write() as connection:
            changed += synonyms.decide(connection, name, pairs[start : start + _PAIRS_PER_WRITE])
    warnings = _stop_word_warnings(pairs)
    if file.erased:
        warnings.append(f"These terms have no letter or digit, and were passed over: {_some(file.erased)}.")
    counts = {"rules": file.rules, "pairs": len(file.pairs), "kept_rejected": len(file.pairs) - len(pairs)}
    return SynonymsImported(model=name, changed=changed, warnings=warnings, **counts)


def _stop_word_warnings(decisions: list[Decision]) -> list[str]:
    terms = (term for one in decisions if one.status == "accepted" for term in (one.a, one.b))
    if not (refused := [term for term in terms if not analyzers.loads(term, "english")]):
        return []
    return [
        f"An analyzer that removes English stop words before it adds synonyms refuses a file with {_some(refused)}. "
        "Put its synonym filter first, or export with analyzer=english to leave such pairs out."
    ]


def _some(terms: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(terms))
    more = f" and {len(distinct) - _NAMED_TERMS:,} more" if len(distinct) > _NAMED_TERMS else ""
    return ", ".join(map(repr, distinct[:_NAMED_TERMS])) + more
