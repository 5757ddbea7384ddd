import csv
from io import BytesIO, StringIO
from itertools import groupby

import pyarrow.parquet as pq
import pytest

import embedloom
from benchmarks.service import running_service
from tests import shops

ORDERS = shops.orders(days=10)
CUSTOMERS = ["ann", "=cmd|' /c calc'!A0", "-17", 'b"ö']
SOLD = [(order, sku, time, CUSTOMERS[int(order[0]) % 4].replace('"', '""').join('""')) for order, sku, time in ORDERS]
LOG = shops.as_csv(
    [("x", "new", shops.START + 9 * shops.DAY, "stranger"), *SOLD[20:], *SOLD[:20]], "order,sku,time,customer"
).encode()
FILTERS = {"k": 3, "where": {"price": {"lt": 15}}, "exclude": ["tea-0"]}


@pytest.fixture(scope="module")
def shop(service):
    log, catalog = service.api.upload(LOG, "bulk.csv"), service.api.upload(shops.catalog().encode(), "bulk-catalog.csv")
    reader = {"events": shops.EVENTS["events"] | {"until": shops.START + 8 * shops.DAY, "gap_minutes": 30}}
    model = service.api.train("bulk", log, catalog=catalog, reader=reader, epochs=4)
    model.set_attributes({"@new": {"title": "+Fine toys", "price": 1, "tags": ["a", 1], "score": True}})
    return model


def exported(model, *log, **options):
    model.export_recommendations(file := BytesIO(), *log, **options)
    if options.get("format") == "parquet":
        return pq.read_table(file).to_pylist()
    return list(csv.DictReader(StringIO(file.getvalue().decode())))


@pytest.mark.parametrize("query", [None, "neighbors"])
def test_every_key_gets_what_a_query_gives(shop, query):
    keys = [entry.key for entry in shop.vocabulary()]
    if query:
        asked = shop.neighbors_batch(keys, **FILTERS)
    else:
        asked = shop.recommend_batch([{"basket": key} for key in keys], **FILTERS)
    rows = exported(shop, format="parquet", query=query, **FILTERS)
    assert [(row["key"], row["rank"], row["item"]) for row in rows] == [
        (key, rank, hit.key) for key, hits in zip(keys, asked, strict=True) for rank, hit in enumerate(hits, 1)
    ]
    assert [row["score"] for row in rows] == pytest.approx([hit.score for hits in asked for hit in hits])


def test_every_group_gets_what_its_whole_history_gives(shop):
    rows = exported(shop, "dataset:bulk.csv", group="customer", format="parquet", repeat=True, **FILTERS)
    histories = {name: [] for name in [*CUSTOMERS, "stranger"]}
    for order, sku, _ in sorted(ORDERS[20:] + ORDERS[:20], key=lambda row: row[2]):
        histories[CUSTOMERS[int(order[0]) % 4]].append(sku)
    found = {name: [row["item"] for row in some] for name, some in groupby(rows, lambda row: row["group"])}
    assert found == {
        name: [hit.key for hit in shop.recommend(keys, repeat=True, **FILTERS)] for name, keys in histories.items()
    }
    assert {row["group"] for row in rows if row["fallback"]} == {"stranger"}


def test_attributes_keep_their_types_and_text_stays_text_in_a_spreadsheet(shop):
    options = {"among": ["@new"], "include": ["title", "price", "tags", "score"], "group": "customer"}
    (row, *_) = exported(shop, "dataset:bulk.csv", format="parquet", **options)
    assert [row[name] for name in ("title", "price", "tags", "attribute.score")] == ["+Fine toys", 1, '["a",1]', True]
    rows = exported(shop, "dataset:bulk.csv", **options)
    assert {(row["item"], row["title"]) for row in rows} == {("'@new", "'+Fine toys")}
    assert {row["group"] for row in rows} == {"ann", f"'{CUSTOMERS[1]}", "-17", 'b"ö', "stranger"}
    assert exported(shop, among=["@new"], escape_formulas=False)[0]["item"] == "@new"


def test_with_no_result_there_is_still_a_header(shop):
    shop.export_recommendations(file := BytesIO(), among=[])
    assert file.getvalue() == b'"key","rank","item","score"\n'


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"where": {"in_stock": True}}, "unknown_attribute"),
        ({"where": {"price": "cheap"}}, "wrong_attribute_type"),
        ({"group": "customer"}, "invalid_request"),
        ({"log": "dataset:bulk.csv", "group": "client"}, "unknown_column"),
    ],
)
def test_a_refusal_writes_no_file(shop, tmp_path, options, code):
    with pytest.raises(embedloom.Invalid) as refused:
        shop.export_recommendations(tmp_path / "out.csv", **options)
    assert (refused.value.code, list(tmp_path.iterdir())) == (code, [])


def test_groups_need_the_write_scope():
    with running_service("--no-worker", admin_key="a-long-secret-only-for-tests") as service:
        headers = {"Authorization": f"Bearer {service.api.create_key('reader', scope='read').key}"}
        path = "/v1/models/absent/recommendations"
        assert service.client.post(path, json={}, headers=headers).status_code == 404
        assert service.client.post(path, json={"dataset": "log.csv"}, headers=headers).status_code == 403
