"""A ref on a server, with every call under /v1/models/{ref}. Each is written once, for both forms: see `forms`."""

from collections.abc import Iterable, Mapping, Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, Any, Unpack

from embedloom import downloads, jobs, queries, uploads
from embedloom.display import html_fields
from embedloom.errors import EmbedloomError, Invalid
from embedloom.forms import Async, Blocking, call
from embedloom.options import (
    AnalogyOptions,
    EmbedOptions,
    Key,
    Keys,
    NeighborsOptions,
    RankingOptions,
    RecommendOptions,
    SimilaritySides,
    Terms,
    Weighting,
)
from embedloom.queries import Missing
from embedloom.replies import (
    AliasMove,
    AttributesImported,
    Batch,
    Diff,
    Disambiguation,
    Export,
    Job,
    KeyCount,
    Listing,
    OddOneOut,
    PastMove,
    Ranking,
    Score,
    Sense,
    Similarity,
    SynonymPair,
    SynonymsImported,
    Version,
)
from embedloom.sources import Source
from embedloom.wire import Floats, Json, as_keys, as_text, given

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from embedloom.connection import Connection

_KEYS_PER_URL = 50


class ModelCalls:
    """The calls of `Model` and `AsyncModel`."""

    def __init__(self, connection: "Connection", progress: bool | None, ref: str, job: Job | None = None) -> None:
        self._connection, self._progress = connection, progress
        self.ref = ref
        """`wiki` follows the alias `live` as it moves, and `wiki@3` never changes."""
        self.name = ref.partition("@")[0]
        self.job = job
        """The job that made this version, if this object is its result."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.ref} at {self._connection.url}>"

    async def _ask(self, question: str, options: Json, **query: Any) -> dict[str, Any]:
        return await queries.ask(self._connection, self.ref, question, query, options)

    async def _ask_many(self, question: str, batch: Iterable[Json], options: Json) -> list[dict[str, Any]]:
        return await queries.ask_many(self._connection, self.ref, question, batch, options)

    # Queries

    @call
    async def neighbors(
        self,
        key: Keys | None = None,
        *,
        positive: Terms | None = None,
        negative: Terms | None = None,
        vector: "ArrayLike | None" = None,
        text: str | None = None,
        sense: int | None = None,
        context: str | None = None,
        **options: Unpack[NeighborsOptions],
    ) -> Ranking:
        """The keys with the greatest cosine to the sum of the unit vectors of all that is given."""
        terms = {"key": key, "positive": positive, "negative": negative, "vector": vector, "text": text}
        return Ranking(await self._ask("neighbors", options, **terms, sense=sense, context=context))

    @call
    async def neighbors_batch(
        self, batch: "Iterable[Key | Json | ArrayLike]", **options: Unpack[NeighborsOptions]
    ) -> Batch[Ranking]:
        """Neighbours for each of many keys, vectors (a matrix's rows) or dicts of the arguments of `neighbors`."""
        return Batch(Ranking, await self._ask_many("neighbors", queries.spelt_out(batch, _neighbors_query), options))

    @call
    async def analogy(self, a: Key, b: Key, c: Key, **options: Unpack[AnalogyOptions]) -> Ranking:
        """a is to b as c is to what?"""
        return Ranking(await self._ask("analogy", options, a=a, b=b, c=c))

    @call
    async def analogy_batch(
        self, batch: Iterable[Iterable[Key] | Json], **options: Unpack[AnalogyOptions]
    ) -> Batch[Ranking]:
        """Answers for each of many `(a, b, c)`."""
        analogies = queries.spelt_out(batch, lambda terms: dict(zip("abc", terms, strict=True)))
        return Batch(Ranking, await self._ask_many("analogy", analogies, options))

    @call
    async def contexts(self, key: Keys, **options: Unpack[RankingOptions]) -> Ranking:
        """The keys most likely to occur with a key, or with a basket of them. For items: bought together."""
        return Ranking(await self._ask("contexts", options, key=key))

    @call
    async def contexts_batch(self, batch: Iterable[Keys | Json], **options: Unpack[RankingOptions]) -> Batch[Ranking]:
        """Contexts for each of many keys or baskets."""
        baskets = queries.spelt_out(batch, lambda keys: {"key": keys})
        return Batch(Ranking, await self._ask_many("contexts", baskets, options))

    @call
    async def recommend(
        self, history: Keys | None = None, *, basket: Keys | None = None, **options: Unpack[RecommendOptions]
    ) -> Ranking:
        """What is likely to follow a history, oldest first, or to complete a basket. Unknown keys are passed over."""
        return Ranking(await self._ask("recommend", options, history=history, basket=basket))

    @call
    async def recommend_batch(
        self, batch: Iterable[Keys | Json], **options: Unpack[RecommendOptions]
    ) -> Batch[Ranking]:
        """Recommendations for each of many histories, or dicts such as `{"basket": […], "exclude": […]}`."""
        histories = queries.spelt_out(batch, lambda keys: {"history": keys})
        return Batch(Ranking, await self._ask_many("recommend", histories, options))

    @call
    async def search(self, text: str, **options: Unpack[NeighborsOptions]) -> Ranking:
        """The keys that fit a text: documents, labels or items."""
        return Ranking(await self._ask("search", options, text=text))

    @call
    async def search_batch(self, batch: Iterable[str | Json], **options: Unpack[NeighborsOptions]) -> Batch[Ranking]:
        """The keys that fit each of many texts, or dicts such as `{"text": "…", "where": {…}}`."""
        texts = queries.spelt_out(batch, lambda text: {"text": as_text(text)})
        return Batch(Ranking, await self._ask_many("search", texts, options))

    @call
    async def similarity(
        self,
        a: Keys | None = None,
        b: Keys | None = None,
        *,
        weighting: Weighting | None = None,
        **sides: Unpack[SimilaritySides],
    ) -> Similarity:
        """The cosine, as `.score`, of two keys, sets of keys or texts."""
        return Similarity(await self._ask("similarity", {"weighting": weighting}, a=a, b=b, **sides))

    @call
    async def similarity_batch(
        self, batch: Iterable[Iterable[Keys] | Json], *, weighting: Weighting | None = None
    ) -> Batch[Similarity]:
        """The cosine of each of many `(a, b)`, or dicts of the arguments of `similarity`."""
        pairs = queries.spelt_out(batch, lambda sides: dict(zip("ab", sides, strict=True)))
        return Batch(Similarity, await self._ask_many("similarity", pairs, {"weighting": weighting}))

    @call
    async def odd_one_out(self, keys: Iterable[Key]) -> OddOneOut:
        """The `.key` that fits least with the others."""
        return Batch(OddOneOut, await self._ask_many("odd-one-out", [{"keys": keys}], {}))[0]

    @call
    async def odd_one_out_batch(self, batch: Iterable[Iterable[Key]]) -> Batch[OddOneOut]:
        """The key that fits least in each of many sets."""
        sets = queries.spelt_out(batch, lambda keys: {"keys": keys})
        return Batch(OddOneOut, await self._ask_many("odd-one-out", sets, {}))

    @call
    async def vectors(self, keys: Keys, *, normalize: bool | None = None, missing: Missing = "raise") -> Floats:
        """A float32 array with a row for each key. `missing` may fill an unknown key's with "nan" or "zero"."""
        options = {"normalize": normalize}
        return await queries.ask_vectors(self._connection, self.ref, "vectors", "keys", keys, missing, options)

    @call
    async def embed(
        self, texts: str | Iterable[str], *, missing: Missing = "raise", **options: Unpack[EmbedOptions]
    ) -> Floats:
        """A float32 array with a row for each text. `missing` is for a text with no known token."""
        return await queries.embed(self._connection, self.ref, texts, missing, options)

    @call
    async def vocabulary(
        self,
        prefix: str | None = None,
        *,
        contains: str | None = None,
        include: str | Iterable[str] | None = None,
        limit: int | None = None,
    ) -> Listing[KeyCount]:
        """The keys with their counts, most frequent first. `contains` finds them by any part of their titles."""
        query = {"prefix": prefix, "contains": contains, "include": None if include is None else as_keys(include)}
        return await self._connection.get_all(KeyCount, "models", self.ref, "vocabulary", query=query, limit=limit)

    @call
    async def senses(self, key: Key, *, k: int | None = None) -> list[Sense]:
        """A key's meanings, the most common first, each with `k` neighbours."""
        reply = await self._connection.get("models", self.ref, "senses", query={"key": key, "k": k})
        return list(map(Sense, reply["senses"]))

    @call
    async def disambiguate(self, key: Key, context: str) -> Disambiguation:
        """The sense that a key has in a sentence, and that sense's vector."""
        body = {"key": str(key), "context": context}
        reply = await self._connection.send("POST", "models", self.ref, "disambiguate", body=body, repeatable=True)
        return Disambiguation(reply)

    # The version

    @call
    async def info(self) -> Version:
        """The version's size, settings, lineage, losses, scores and index."""
        return Version(await self._connection.get("models", self.ref))

    @call
    async def evaluate(self, /, kind: str, dataset: Source, *, replace: bool = False, **options: Any) -> Score:
        """Upload a test set, and score the version on it. `options` are the task's, such as `k`."""
        body = {"model": self.ref, "tasks": [given(kind=kind, dataset=dataset, **options)]}
        job = await jobs.run(self._connection, "evaluate", body, replace, self._progress)
        return Score(job.json["result"]["scores"][0])

    @call
    async def export(self, /, format: str, to: downloads.Destination = None, **options: Any) -> Export:
        """Save the version to a path or an open file. By default, as wiki-3.bin, if there is no such file."""
        return await downloads.export(
            self._connection, self.ref, "export", to, self._progress, query={"format": format, **options}
        )

    @call
    async def export_recommendations(
        self, /, to: downloads.Destination = None, log: Source | None = None, *, replace: bool = False, **options: Any
    ) -> Export:
        """Save recommendations for every key, or upload a `log` and save them for each of its groups.

        `options` are those of `recommend`, and `query`, `group`, `reader` and `format`. That is by default `parquet`
        for a path that ends so, and otherwise `csv`.
        """
        body = queries.on_the_wire(options)
        if str(to).lower().endswith(".parquet"):
            body.setdefault("format", "parquet")
        if log is not None:
            sent = await uploads.upload_all(self._connection, {"dataset": log}, replace, self._progress)
            body |= {"dataset": sent["dataset"].name, "sha256": sent["dataset"].sha256}
        return await downloads.export(self._connection, self.ref, "recommendations", to, self._progress, body=body)

    @call
    async def diff(
        self,
        since: "str | int | ModelCalls" = "live",
        *,
        key: Keys | None = None,
        compare: int | None = None,
        k: int | None = None,
        limit: int | None = None,
    ) -> Diff:
        """What changed from another version to this one. `since` is a number, an alias, or any `model@version`."""
        earlier = since._with_alias if isinstance(since, ModelCalls) else since
        keys = None if key is None else as_keys(key)
        query = {"from": earlier, "to": self._with_alias, "key": keys, "compare": compare, "k": k, "limit": limit}
        return Diff(await self._connection.get("models", self.name, "diff", query=query))

    @property
    def _with_alias(self) -> str:
        return self.ref if "@" in self.ref else f"{self.ref}@live"

    @call
    async def delete(self) -> None:
        """Delete this one version. `Client.delete_model` deletes them all."""
        if "@" not in self.ref:
            message = f"Name one version, as in {self.ref}@1, or use delete_model({self.ref!r}) to delete them all."
            raise Invalid("ambiguous_delete", message)
        await self._connection.send("DELETE", "models", self.ref)

    # The model's versions and aliases

    @call
    async def versions(self) -> Listing[Version]:
        """Every version of the model, oldest first."""
        return await self._connection.get_all(Version, "models", self.name, "versions")

    @call
    async def prune(self, keep: int) -> list[int]:
        """Delete all but the `keep` newest versions and those that are needed. Returns the numbers of the deleted."""
        return list((await self._connection.send("POST", "models", self.name, "prune", body={"keep": keep}))["deleted"])

    @call
    async def promote(self, alias: str = "live", *, expected_version: int | EllipsisType | None = ...) -> AliasMove:
        """Point an alias at this version, with no gate. With `expected_version`, only if the alias is there now."""
        version = (await self._connection.get("models", self.ref))["version"]
        return await self._move("PUT", [alias], {"version": version}, expected_version)

    @call
    async def rollback(self, alias: str = "live", *, expected_version: int | EllipsisType | None = ...) -> AliasMove:
        """Undo the alias's last move."""
        return await self._move("POST", [alias, "rollback"], {}, expected_version)

    async def _move(self, method: str, path: list[str], body: Json, expected: int | EllipsisType | None) -> AliasMove:
        body = body if expected is ... else {**body, "expected_version": expected}  # None expects no alias
        move = AliasMove(await self._connection.send(method, "models", self.name, "aliases", *path, body=body))
        jobs.warn(loss.message for loss in move.lost or ())
        return move

    @call
    async def history(self, alias: str = "live", *, limit: int | None = None) -> Listing[PastMove]:
        """The alias's moves, newest first."""
        return await self._connection.get_all(PastMove, "models", self.name, "aliases", alias, "history", limit=limit)

    @call
    async def delete_alias(self, alias: str) -> None:
        """Remove an alias. Its version stays."""
        await self._connection.send("DELETE", "models", self.name, "aliases", alias)

    # The model's attributes

    @call
    async def attributes(self, keys: Keys) -> dict[str, dict[str, Any]]:
        """The attributes of each key."""
        keys = as_keys(keys)
        found: dict[str, dict[str, Any]] = {}
        for start in range(0, len(keys), _KEYS_PER_URL):
            query = {"key": keys[start : start + _KEYS_PER_URL]}
            reply = await self._connection.get("models", self.ref, "attributes", query=query)
            found |= {entry["key"]: entry["attributes"] for entry in reply["results"]}
        return found

    @call
    async def set_attributes(self, changes: Mapping[str, Json | None] | Mapping[int, Json | None]) -> int:
        """Merge attributes by key; None removes one, or all of a key's. Returns how many keys changed."""
        entries = [(str(key), fields) for key, fields in changes.items()]

        async def merge(part: list[tuple[str, Json | None]]) -> int:
            reply = await self._connection.send(
                "PATCH", "models", self.name, "attributes", body=dict(part), repeatable=True
            )
            return int(reply["changed"])

        return sum(await queries.in_parts(entries, len(entries), merge))

    @call
    async def import_attributes(self, /, table: Source, *, replace: bool = False, **options: Any) -> AttributesImported:
        """Upload a table with a row for each key, and merge it. `options` are `key`, `columns`, `text_columns`…"""
        sent = await uploads.upload_all(self._connection, {"dataset": table}, replace, self._progress)
        body = given(dataset=sent["dataset"].name, sha256=sent["dataset"].sha256, **options)
        reply = await self._connection.send("POST", "models", self.name, "attributes", body=body, repeatable=True)
        imported = AttributesImported(reply)
        jobs.warn(imported.warnings)
        return imported

    # The model's synonyms

    @call
    async def synonyms(
        self,
        status: str = "candidate",
        *,
        kind: str | Sequence[str] | None = None,
        term: str | None = None,
        since: int | str | None = None,
        limit: int | None = None,
    ) -> Listing[SynonymPair]:
        """Pairs of terms, best first. `since` is a version: only pairs that it did not propose are listed."""
        query = {"status": status, "kind": kind, "term": term, "since": since}
        return await self._connection.get_all(SynonymPair, "models", self.ref, "synonyms", query=query, limit=limit)

    @call
    async def review_synonyms(self, pairs: Iterable[SynonymPair | tuple[str, str] | Json], status: str) -> int:
        """Set pairs to `accepted`, `rejected` or `candidate`. Returns how many changed.

        A pair is one that `synonyms` listed, two terms, or a dict of `a`, `b`, `one_way` and `weight`.
        """

        def decision(pair: SynonymPair | tuple[str, str] | Json) -> Json:
            if isinstance(pair, SynonymPair):
                return {name: pair.json[name] for name in ("a", "b", "one_way", "weight")} | {"status": status}
            return {"status": status, **(pair if isinstance(pair, Mapping) else dict(zip("ab", pair, strict=True)))}

        decisions, changed = list(map(decision, pairs)), 0
        for start in range(0, len(decisions), 10_000):
            body = {"decisions": decisions[start : start + 10_000]}
            reply = await self._connection.send("PATCH", "models", self.name, "synonyms", body=body, repeatable=True)
            jobs.warn(reply["warnings"])
            changed += reply["changed"]
        return changed

    @call
    async def import_synonyms(self, /, file: Source, *, replace: bool = False, **options: Any) -> SynonymsImported:
        """Upload a Solr synonyms file, and accept its pairs. The one option is `encoding`."""
        sent = await uploads.upload_all(self._connection, {"dataset": file}, replace, self._progress)
        body = given(dataset=sent["dataset"].name, sha256=sent["dataset"].sha256, **options)
        reply = await self._connection.send("POST", "models", self.name, "synonyms", body=body, repeatable=True)
        jobs.warn(reply["warnings"])
        return SynonymsImported(reply)


def _neighbors_query(query: Any) -> Json:
    return {"vector": query} if isinstance(query, Iterable) and not isinstance(query, str) else {"key": query}


class Model(ModelCalls, Blocking):
    """A model or one of its versions, as `Client.model` and `Client.train` return it."""

    def _repr_html_(self) -> str:
        try:
            return self.info()._repr_html_()
        except EmbedloomError as error:
            return html_fields({"ref": self.ref, "error": error.message})


class AsyncModel(ModelCalls, Async):
    """A `Model` whose calls are awaited."""

    def _repr_html_(self) -> str:
        """A notebook cannot await, so this shows what is at hand. `await model.info()` is the version's table."""
        return self.job._repr_html_() if self.job else html_fields({"ref": self.ref, "server": self._connection.url})
