from pathlib import Path

import pyarrow.parquet as pq

from tests import shops


def test_a_log_and_a_catalog_make_recommendations_with_titles(embedloom):
    Path("cli-orders.csv").write_text(shops.as_csv(shops.orders(days=10)))
    Path("cli-catalog.csv").write_text(shops.catalog())
    events = ("--item", "sku", "--group", "order", "--time", "time", "--epochs", "4")
    catalog = ("--catalog", "cli-catalog.csv", "--key", "sku", "--feature", "title")
    assert "embedloom recommend" in embedloom("train", "cli-orders.csv", "--model", "cli-shop", *events, *catalog).out

    found = embedloom("recommend", "cli-shop", "toys-1", "gone", "--basket", "-k", "1", "--include", "title")
    assert "title=Fine toys" in found.out and "gone" in found.err
    assert "popular" in embedloom("recommend", "cli-shop").err
    embedloom("recommendations", "cli-shop", "-o", "out.parquet", "-k", "2", "--where", '{"aisle": "tea"}')
    items = pq.read_table("out.parquet")["item"].to_pylist()
    assert len(items) == 2 * 8 * 27 and set(map(shops.aisle, items)) == {"tea"}


def test_a_folder_or_pairs_make_a_search(embedloom):
    Path("cli-notes").mkdir()
    for name in shops.AISLES:
        Path("cli-notes", f"{name}.txt").write_text(f"All about {name}, and where to buy {name}.")
    assert "embedloom search" in embedloom("train", "--catalog", "cli-notes", "--model", "cli-notes").out
    assert embedloom("search", "cli-notes", "buy", "lamps", "-k", "1").out.split()[1] == "lamps.txt"

    Path("cli-queries.tsv").write_text("q1\tsoap\n")
    Path("cli-qrels.txt").write_text("q1 0 soap.txt 1\n")
    scored = embedloom("evaluate", "cli-notes", "retrieval=cli-qrels.txt,queries=cli-queries.tsv", "--json")
    assert scored.json["result"]["scores"][0]["score"] == 1

    clicks = [f"{word} {name},{place}" for place, name in enumerate(shops.AISLES) for word in ("cheap", "new", "good")]
    Path("cli-clicks.csv").write_text("\n".join(["query,page", *clicks]))
    embedloom("train", "cli-clicks.csv", "--model", "cli-clicks", "--pair-text", "query", "--pair-key", "page")
    assert embedloom("search", "cli-clicks", "toys", "-k", "1").out.split()[1] == "2"
