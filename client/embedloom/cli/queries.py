"""`neighbors`, `recommend`, `search`, `contexts`, `analogy` and `similarity`."""

from collections.abc import Callable
from typing import Annotated

from typer import Argument, Option

from embedloom import Model
from embedloom.cli.options import AsJson, Ref, Settings, query, typed
from embedloom.cli.session import session
from embedloom.cli.terminal import note, print_json, say
from embedloom.display import shown
from embedloom.replies import Answer, Ranking, Similarity
from embedloom.wire import Json

K = Annotated[int | None, Option("-k", "--k", help="How many results.")]
Where = Annotated[str | None, Option(metavar="JSON", help="Conditions on attributes, as in '{\"in_stock\": true}'.")]
Exact = Annotated[bool | None, Option("--exact", help="Scan every key instead of using the index.")]
Include = Annotated[list[str] | None, Option(metavar="ATTRIBUTE", help="An attribute to show. Repeatable.")]

_NOTES = {
    "composed": "Built from subwords",
    "unknown": "Not known, and left out",
    "unknown_attributes": "No key has the attribute",
}


def neighbors(
    ref: Ref,
    keys: Annotated[list[str] | None, Argument(metavar="KEY", help="Several are summed.")] = None,
    negative: Annotated[list[str] | None, Option(metavar="KEY", help="A key to subtract. Repeatable.")] = None,
    text: Annotated[str | None, Option(help="A text, in place of keys.")] = None,
    k: K = None,
    where: Where = None,
    include: Include = None,
    exact: Exact = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """The keys most like a key, with their cosines."""
    options = {"key": keys, "negative": negative, "text": text, "k": k, "where": where, "exact": exact}
    _ask(ref, lambda model: model.neighbors, options | {"include": include}, settings, as_json)


def recommend(
    ref: Ref,
    keys: Annotated[list[str] | None, Argument(metavar="KEY", help="A history, oldest first.")] = None,
    basket: Annotated[bool, Option("--basket", help="The keys are a basket, and have no order.")] = False,
    repeat: Annotated[bool | None, Option("--repeat", help="Allow those keys as results.")] = None,
    k: K = None,
    where: Where = None,
    include: Include = None,
    exact: Exact = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """What is likely to follow some keys. With none, what has been popular lately."""
    options = {"repeat": repeat, "k": k, "where": where, "include": include, "exact": exact}
    _ask(ref, lambda model: model.recommend, {"basket" if basket else "history": keys, **options}, settings, as_json)


def search(
    ref: Ref,
    words: Annotated[list[str], Argument(metavar="TEXT")],
    k: K = None,
    where: Where = None,
    include: Include = None,
    exact: Exact = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """The keys that fit a text: documents, labels or items."""
    options = {"text": " ".join(words), "k": k, "where": where, "include": include, "exact": exact}
    _ask(ref, lambda model: model.search, options, settings, as_json)


def contexts(
    ref: Ref,
    keys: Annotated[list[str], Argument(metavar="KEY", help="Several stand for a basket.")],
    k: K = None,
    where: Where = None,
    include: Include = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """The keys most likely to occur with a key. For items: bought together."""
    _ask(
        ref, lambda model: model.contexts, {"key": keys, "k": k, "where": where, "include": include}, settings, as_json
    )


def analogy(
    ref: Ref,
    a: str,
    b: str,
    c: str,
    k: K = None,
    method: Annotated[str | None, Option(help="add for 3CosAdd, or mul for 3CosMul.")] = None,
    exact: Exact = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """A is to B as C is to what?"""
    _ask(
        ref,
        lambda model: model.analogy,
        {"a": a, "b": b, "c": c, "k": k, "method": method, "exact": exact},
        settings,
        as_json,
    )


def similarity(ref: Ref, a: str, b: str, settings: Settings = None, as_json: AsJson = False) -> None:
    """The cosine of two keys."""
    _ask(ref, lambda model: model.similarity, {"a": a, "b": b}, settings, as_json)


def _ask(
    ref: str, question: Callable[[Model], Callable[..., Answer]], fields: Json, settings: Settings, as_json: bool
) -> None:
    with session(as_json) as client:
        fields = query(fields, settings)
        if "where" in fields:
            fields["where"] = typed(fields["where"])
        answer = question(client.model(ref))(**fields)
        if as_json:
            print_json(answer.json)
            return
        for field, meaning in _NOTES.items():
            if answer.json.get(field):
                note(f"{meaning}: {shown(answer.json[field])}")
        if isinstance(answer, Similarity):
            say(f"{answer.score:.4f}")
        elif isinstance(answer, Ranking):
            if answer.fallback:
                note("No key is known, so these are what has been popular lately.")
            if not answer:
                note("No key qualifies.")
            for hit in answer:
                say(f"{hit.score:7.4f}  {hit.key}{f'  {shown(hit.attributes)}' if hit.attributes else ''}")
