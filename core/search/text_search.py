"""The keys that fit a text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import tee

from core.arrays import Floats, Longs
from core.errors import EmbedloomError
from core.search.added_keys import compose, feature_columns
from core.search.embedding_texts import embed_texts
from core.search.lookup import no_known_tokens
from core.search.queries import SearchOptions, SearchQuery
from core.search.ranker import Probe, Ranker
from core.search.results import Notes, TextVector
from core.search.scan import Hits, Mask
from core.search.texts import Pooler


@dataclass(eq=False)
class SearchRanker(Ranker[SearchQuery, SearchOptions]):
    """By the cosine with the vector that /embed gives the text."""

    pooler: Pooler

    def probes(self, queries: Iterable[SearchQuery]) -> Iterator[Probe | EmbedloomError]:
        queries, ahead = tee(queries)
        embedding, texts = self.space.embedding, (query.text for query in ahead)
        if embedding.recommender and feature_columns(embedding):
            vectors: Iterator[TextVector | EmbedloomError] = map(self._as_item, texts)
        else:
            vectors = embed_texts(embedding, texts, self.pooler, normalize=False)
        kind = self.space.kind("search")
        for query, found in zip(queries, vectors, strict=True):
            if isinstance(found, EmbedloomError):
                yield found
            else:  # texts share their notes, to which a query's `where` may add
                notes = replace(found.notes) if query.where else found.notes
                yield Probe(query, found.vector, kind, self.excluded_by(query), notes)

    def _as_item(self, text: str) -> TextVector | EmbedloomError:
        """A recommender knows words only as features, so a text stands for an item that has it in every column."""
        embedding = self.space.embedding
        (vector,), _ = compose(embedding, [dict.fromkeys(feature_columns(embedding), text)])
        return TextVector(vector, 1, Notes()) if vector.any() else no_known_tokens([])

    def search(self, group: list[Probe], points: Floats, k: int, exclude: Longs, allowed: Mask | None) -> Hits:
        return self.space.nearest(points, k, exclude, allowed, self.options.exact, group[0].kind)
