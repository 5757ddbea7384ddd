"""`synonyms`: pairs listed, accepted and rejected, and a Solr file loaded."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from embedloom.cli.options import AsJson, Ref
from embedloom.cli.session import session
from embedloom.cli.terminal import print_json, print_listing, say, table

synonyms = Typer(help="Review synonyms for a search engine. `embedloom export` writes them.", no_args_is_help=True)

Name = Annotated[str, Argument(metavar="MODEL")]
Term = Annotated[str, Argument(help="A word, or several in quotes.")]


@synonyms.command("list")
def list_(
    ref: Ref,
    status: Annotated[str, Option(help="candidate, accepted or rejected.")] = "candidate",
    kind: Annotated[
        list[str] | None, Option(help="misspelling, variant, abbreviation, inflection or related. Repeatable.")
    ] = None,
    term: Annotated[str | None, Option(help="Only pairs with this term.")] = None,
    since: Annotated[str | None, Option(help="Only pairs that this version or alias does not propose.")] = None,
    limit: Annotated[int, Option(min=1)] = 20,
    as_json: AsJson = False,
) -> None:
    """List pairs, best first."""
    with session(as_json) as client:
        pairs = client.model(ref).synonyms(status, kind=kind, term=term, since=since, limit=limit)
        if as_json:
            print_listing(pairs)
            return
        rows = [
            [
                pair.score,
                pair.kind,
                f"{pair.a} {'->' if pair.one_way else '<->'} {pair.b}",
                "yes" if pair.exported else "",
            ]
            for pair in pairs
        ]
        table([["score", "kind", "pair", "exported"], *rows])


@synonyms.command()
def accept(
    model: Name,
    a: Term,
    b: Term,
    one_way: Annotated[bool, Option("--one-way", help="A search for A finds B, and not the reverse.")] = False,
    weight: Annotated[float, Option(help="In an export with weights.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Put a pair in every export."""
    _decide(model, "accepted", as_json, a=a, b=b, one_way=one_way, weight=weight)


@synonyms.command()
def reject(model: Name, a: Term, b: Term, as_json: AsJson = False) -> None:
    """Keep a pair out of every export."""
    _decide(model, "rejected", as_json, a=a, b=b)


@synonyms.command()
def undo(model: Name, a: Term, b: Term, as_json: AsJson = False) -> None:
    """Take back the decision on a pair."""
    _decide(model, "candidate", as_json, a=a, b=b)


def _decide(model: str, status: str, as_json: bool, **pair: object) -> None:
    with session(as_json) as client:
        changed = client.model(model).review_synonyms([pair], status)
        if as_json:
            print_json({"model": model, "changed": changed})
        else:
            say(f"{pair['a']}, {pair['b']}: {'now' if changed else 'already'} {status}.")


@synonyms.command("import")
def import_(
    model: Name,
    file: Annotated[Path, Argument(exists=True, dir_okay=False, help="In Solr's syntax.")],
    encoding: str = "utf-8",
    replace: Annotated[bool, Option("--replace", help="Replace an uploaded dataset of that name.")] = False,
    as_json: AsJson = False,
) -> None:
    """Accept the pairs of a synonyms file."""
    with session(as_json) as client:
        loaded = client.model(model).import_synonyms(file, replace=replace, encoding=encoding)
        if as_json:
            print_json(loaded.json)
        else:
            kept = f" {loaded.kept_rejected:,} stay rejected." if loaded.kept_rejected else ""
            say(f"{loaded.rules:,} rules gave {loaded.pairs:,} pairs, of which {loaded.changed:,} are new.{kept}")
