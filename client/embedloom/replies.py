"""The API's replies as objects. The server's /docs says what each field means."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import cache
from types import UnionType
from typing import Any, Generic, Literal, TypeVar, get_args, get_origin, get_type_hints, overload

from embedloom import errors
from embedloom.display import html_fields, html_rows, moment, shown
from embedloom.errors import EmbedloomError, GateFailed, JobFailed

T = TypeVar("T")


class Reply:
    """A JSON object whose fields are attributes. A field that this client does not know yet is an attribute too."""

    def __init__(self, json: dict[str, Any]) -> None:
        self.json = json
        """As the server sent it."""
        kind: type = type(self)
        readers = _readers(kind)
        for name, value in json.items():
            vars(self)[name] = readers[name](value) if value is not None and name in readers else value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and other.json == self.json

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.json.items())})"

    def _repr_html_(self) -> str:
        return html_fields(self.json)


@cache
def _readers(kind: type) -> dict[str, Callable[[Any], object]]:
    """For each field that is not plain JSON, what makes its value."""
    return {name: reader for name, hint in get_type_hints(kind).items() if (reader := _reader(hint))}


def _reader(hint: Any) -> Callable[[Any], object] | None:
    if get_origin(hint) is UnionType:  # … | None
        return _reader(get_args(hint)[0])
    if get_origin(hint) is list:
        inner = _reader(get_args(hint)[0])
        return (lambda entries: list(map(inner, entries))) if inner else None
    if hint is datetime:
        return datetime.fromisoformat
    return hint if isinstance(hint, type) and issubclass(hint, Reply) else None


class Listing(list[T]):
    """One of the API's lists."""

    next: str | None = None
    """If a limit cut it short, the API's cursor for the rest."""


# Queries


class Hit(Reply):
    """One result of a ranking. It unpacks as `key, score`."""

    key: str
    score: float
    attributes: dict[str, Any] | None = None
    """Those that the query asked for with `include`."""

    def __iter__(self) -> Iterator[Any]:
        return iter((self.key, self.score))


class Answer(Reply):
    """The reply to a query."""

    model: str
    version: int
    composed: Sequence[str] = ()
    """Words that are not keys, whose vectors were built from subwords."""
    unknown: Sequence[str] = ()
    """Tokens, or keys of a history, that have no vector and were left out."""


class Ranking(Answer, Sequence[Hit]):
    """Hits, best first."""

    results: list[Hit]
    sense: int | None = None
    unknown_attributes: Sequence[str] = ()
    fallback: Literal["popular"] | None = None
    """Set if no key of a history or basket is known: the hits are then what has been popular lately."""

    @overload
    def __getitem__(self, index: int) -> Hit: ...
    @overload
    def __getitem__(self, index: slice) -> list[Hit]: ...
    def __getitem__(self, index: int | slice) -> Hit | list[Hit]:
        return self.results[index]

    def __len__(self) -> int:
        return len(self.results)

    def __repr__(self) -> str:
        return repr(self.results)

    def _repr_html_(self) -> str:
        names = list(dict.fromkeys(name for hit in self for name in hit.attributes or ()))
        rows = [[hit.key, hit.score, *map((hit.attributes or {}).get, names)] for hit in self]
        return html_rows([["key", "score", *names], *rows])


class Similarity(Answer):
    score: float
    a_sense: int | None = None
    b_sense: int | None = None

    def __float__(self) -> float:
        return float(self.score)


class OddOneOut(Answer):
    key: str
    results: list[Hit]
    """Each key's cosine with the mean of them all, the least first."""


class Batch(Sequence[T], Generic[T]):
    """The answers to many queries, in order and from one version. Reading one that failed raises its error."""

    def __init__(self, kind: Callable[[dict[str, Any]], T], entries: list[dict[str, Any]]) -> None:
        self._kind, self._entries = kind, entries
        self.errors: dict[int, EmbedloomError] = {
            index: errors.from_json(entry["error"]) for index, entry in enumerate(entries) if "error" in entry
        }
        """By the query's position."""

    def or_none(self) -> list[T | None]:
        """The answers, with None for each query that failed."""
        return [None if "error" in entry else self._kind(entry) for entry in self._entries]

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> "Batch[T]": ...
    def __getitem__(self, index: int | slice) -> "T | Batch[T]":
        if isinstance(index, slice):
            return Batch(self._kind, self._entries[index])
        if "error" in (entry := self._entries[index]):
            raise errors.from_json(entry["error"])
        return self._kind(entry)

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return f"<Batch of {len(self):,} answers, of which {len(self.errors):,} failed>"


class KeyCount(Reply):
    key: str
    count: int | None
    attributes: dict[str, Any] | None = None


class Sense(Reply):
    id: int
    share: float
    neighbors: list[Hit]
    examples: list[str]


class Disambiguation(Reply):
    model: str
    version: int
    key: str
    sense: int
    vector: list[float]
    probabilities: list[float]


# Datasets


class Dataset(Reply):
    """An uploaded file. A job that is given this object gets exactly these bytes."""

    name: str
    size: int
    sha256: str
    created_at: datetime


class Preview(Reply):
    columns: list[str] | None
    dialect: dict[str, Any]
    lines: list[list[str]]
    frequent: list[KeyCount]
    tokens: int
    hint: str | None
    notices: Sequence[str] = ()
    reader: dict[str, Any] | None = None


# Models


class Score(Reply):
    """A version's result on a test set. Each kind of task adds figures of its own, which `json` has."""

    kind: str
    dataset: str
    score: float | None
    coverage: float
    score_on_all: float | None
    questions: int
    covered: int


def score_rows(scores: Sequence[dict[str, Any]]) -> list[list[Any]]:
    """A table of scores, with its header."""
    fields = ("kind", "dataset", "score", "coverage", "score_on_all")
    rows: list[list[Any]] = [[*(score[field] for field in fields), _baselines(score)] for score in scores]
    table = [[*fields, "baselines"], *rows]
    return table if any(row[-1] for row in rows) else [row[:-1] for row in table]


def _baselines(score: dict[str, Any]) -> dict[str, Any]:
    """Of a baseline's figures, the first is the one to set beside the score."""
    baselines = score.get("baselines") or {}
    return {name: next(iter(found.values())) if isinstance(found, dict) else found for name, found in baselines.items()}


class ModelSummary(Reply):
    name: str
    live: int | None
    latest: int
    versions: list[int]
    aliases: dict[str, int]


class Version(Reply):
    model: str
    version: int
    size: int
    dim: int
    origin: str
    aliases: list[str]
    parent: str | None
    params: dict[str, Any] | None
    reader: dict[str, Any] | None
    datasets: list[dict[str, Any]]
    catalog: dict[str, Any] | None = None
    tally: dict[str, int]
    losses: list[float]
    timings: dict[str, float]
    alignment: dict[str, Any] | None
    index: dict[str, Any]
    scores: list[Score]
    job_id: str
    created_at: datetime

    def summary(self) -> dict[str, Any]:
        """The fields that a person looks at."""
        fields = (
            "model",
            "version",
            "aliases",
            "origin",
            "parent",
            "size",
            "dim",
            "params",
            "reader",
            "tally",
            "losses",
        )
        return {field: self.json[field] for field in fields} | {
            "datasets": [dataset["name"] for dataset in self.datasets],
            "catalog": self.catalog,
            "index": self.index,
            "created": moment(self.json["created_at"]),
        }

    def __repr__(self) -> str:
        return f"<Version {self.model}@{self.version}: {self.size:,} keys, dim {self.dim}>"

    def _repr_html_(self) -> str:
        return html_fields(self.summary()) + (html_rows(score_rows(self.json["scores"])) if self.scores else "")


class Loss(Reply):
    """Something that callers of an alias could do before it moved, and now cannot."""

    code: str
    message: str


class AliasMove(Reply):
    model: str
    alias: str
    version: int | None
    previous: int | None
    lost: list[Loss] | None = None


class PastMove(Reply):
    model: str
    alias: str
    version: int | None
    previous: int | None
    cause: str
    moved_at: datetime


class KeyList(Reply):
    count: int
    keys: list[str]


class Shift(Reply):
    key: str
    shift: float
    expected_shift: float
    z_score: float
    significant: bool
    overlap: float
    before: list[str]
    after: list[str]


class Diff(Reply):
    from_model: str
    to_model: str
    added: KeyList
    removed: KeyList
    shared: int
    vocabulary_overlap: float
    compared: int
    neighbor_overlap: float | None
    moved: list[Shift]
    scores: list[dict[str, Any]]

    def _repr_html_(self) -> str:
        moved = [list(self.moved[0].json), *(list(shift.json.values()) for shift in self.moved)] if self.moved else []
        return html_fields({name: value for name, value in self.json.items() if name != "moved"}) + html_rows(moved)


class AttributesImported(Reply):
    changed: int
    rows: int
    rows_without_key: int
    rows_repeating_key: int
    repeated_key: str | None
    keys_in_live: int | None
    columns: dict[str, str]
    read_as: dict[str, Any]

    @property
    def warnings(self) -> list[str]:
        """Signs that the wrong column was taken for the keys."""
        found = []
        if self.keys_in_live == 0:
            found.append("The live version has none of the table's keys. Is `key` the right column?")
        if self.rows_repeating_key:
            found.append(f"{self.rows_repeating_key:,} rows repeat a key, such as {self.repeated_key!r}.")
        return found


class SynonymExample(Reply):
    term: str
    text: str


class SynonymPair(Reply):
    """Two terms that a search might treat as one."""

    a: str
    b: str
    kind: str
    score: float | None
    status: str
    one_way: bool
    weight: float
    exported: bool
    examples: list[SynonymExample]


class SynonymsChanged(Reply):
    model: str
    changed: int
    warnings: list[str]


class SynonymsImported(SynonymsChanged):
    rules: int
    pairs: int
    kept_rejected: int


class Export(Reply):
    """A download that has been saved."""

    model: str
    version: int
    file: str | None
    size: int


# Jobs


class Progress(Reply):
    stage: str
    percent: float
    tokens_per_second: float | None
    seconds_left: float | None
    losses: list[float]


class Job(Reply):
    """A job as it was when the server answered."""

    id: str
    kind: str
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: Progress | None
    result: dict[str, Any] | None
    error: dict[str, Any] | None
    request: dict[str, Any]
    parent_id: str | None
    attempt: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @property
    def ref(self) -> str | None:
        """The version that it made or scored, as `wiki@3`."""
        result = self.result or {}
        return f"{result['model']}@{result['version']}" if "version" in result else None

    @property
    def warnings(self) -> list[str]:
        """What was odd about its data, and what callers lost when its version went live."""
        result = self.result or {}
        return [*result.get("notices", ()), *(loss["message"] for loss in result.get("lost") or ())]

    @property
    def unscored(self) -> list[str]:
        """For each of its test sets that gave no score, why."""
        tasks = (self.result or {}).get("evaluation_errors", ())
        return [f"no {task['kind']} score on {task['dataset']}: {task['error']['message']}" for task in tasks]

    @property
    def failed_checks(self) -> list[str] | None:
        """Why its version failed its gate, or None if it did not."""
        gate = (self.result or {}).get("gate")
        return (
            [check["message"] for check in gate["checks"] if not check["passed"]]
            if gate and not gate["passed"]
            else None
        )

    def raise_for_outcome(self) -> None:
        """Raise `JobFailed` if it failed or was cancelled, and `GateFailed` if its version failed its gate."""
        if self.error:
            failure = JobFailed(self.error["code"], self.error["message"], self.error["details"])
        elif self.status == "cancelled":
            failure = JobFailed("cancelled", f"Job {self.id} was cancelled.")
        elif self.result and (checks := self.failed_checks) is not None:
            message = f"{self.ref} failed its gate, and is not live. {' '.join(checks)}"
            failure = GateFailed("gate_failed", message, self.result["gate"])
        else:
            return
        failure.job = self
        raise failure

    def gist(self) -> str | None:
        """Where it stands or how it ended, in a few words."""
        if self.error:
            return str(self.error["message"])
        if self.ref:
            return self.ref if self.failed_checks is None else f"{self.ref}, which failed its gate"
        return (
            f"{self.progress.stage} {self.progress.percent:.0f}%"
            if self.status == "running" and self.progress
            else None
        )

    def summary(self) -> dict[str, Any]:
        """The fields that a person looks at."""
        fields = {field: self.json[field] for field in ("id", "kind", "status", "request")}
        times = {event: moment(self.json[f"{event}_at"]) for event in ("created", "started", "finished")}
        return fields | times | {"detail": self.gist()}

    def __repr__(self) -> str:
        return f"<Job {self.id}: {self.kind}, {self.status}, {shown(self.gist())}>"

    def _repr_html_(self) -> str:
        notes = {"warnings": self.warnings + self.unscored, "failed checks": self.failed_checks}
        scores = (self.result or {}).get("scores")
        fields = self.summary() | {name: lines for name, lines in notes.items() if lines}
        return html_fields(fields) + (html_rows(score_rows(scores)) if scores else "")


# Keys


class ApiKey(Reply):
    id: str
    name: str
    scope: str
    models: list[str] | None = None
    created_at: datetime
    revoked_at: datetime | None
    suspended_at: datetime | None = None


class NewApiKey(ApiKey):
    key: str
    """The secret, which the server shows only this once."""
