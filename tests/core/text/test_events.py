from datetime import UTC, datetime, timedelta, timezone
from itertools import chain
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest
from pydantic import ValidationError

from core.errors import Invalid
from core.text import sequences
from core.text.reader import Events
from tests.texts import encoded, lines_of, parquet

COLUMNS = {"item": "item", "group": "user", "time": "time"}
START = datetime(2024, 1, 13, 11, 50, tzinfo=UTC)
ROWS = [("a", "1.50", 30), ("b", "Red Oak", 0), ("a", "007", 0), ("a", "X", 61), ("b", "7", 0), ("a", "late", 40_000)]


def table(spell):
    rows = (f"{user};{item};{spell(START + timedelta(minutes=minutes))}\n" for user, item, minutes in ROWS)
    return {"events.csv": "User;Item;Time\n" + "".join(rows)}


@pytest.mark.parametrize(
    "spell",
    [
        "{:%Y-%m-%d %H:%M}".format,
        "{:%Y/%m/%d %H:%M:%S}".format,
        "{:%d/%m/%Y %H:%M}".format,
        "{:%m/%d/%y %I:%M %p}".format,
        "{:%d.%m.%Y %H:%M:%S}".format,
        "{:%b %d, %Y %H:%M}".format,
        "{:%Y%m%d%H%M%S}".format,
        "{:%Y%m%dT%H%M%SZ}".format,
        "{:%Y年%m月%d日 %H:%M}".format,
        "{:%Y.%m.%d %H:%M}".format,
        "{:%d-%b-%y %H:%M}".format,
        "{:%d/%b/%Y:%H:%M:%S +0000}".format,
        "{:%a, %d %b %Y %H:%M:%S GMT}".format,
        "{:%a %b %d %H:%M:%S +0000 %Y}".format,
        "{:%H:%M %d/%m/%Y}".format,
        "{:%Y-%m-%d %H:%M:%S.%f UTC}".format,
        lambda time: f"{time.astimezone(ZoneInfo('Asia/Kolkata')):%Y-%m-%d %H:%M} Asia/Kolkata",
        lambda time: f"{time.astimezone(ZoneInfo('America/Lima')):%d/%m/%Y %I:%M %p %z}",
        lambda time: time.astimezone(timezone(timedelta(hours=time.minute % 7))).isoformat(),
        lambda time: int(time.timestamp()),
        lambda time: int(time.timestamp()) * 1000,
        lambda time: round(time.timestamp() / 86400 + 25569, 6),
    ],
)
def test_every_spelling_of_time_gives_the_same_sequences(tmp_path, spell):
    corpus = encoded(tmp_path, table(spell), events=COLUMNS | {"gap_minutes": 30, "until": "2024-01-13T12:51"})
    assert lines_of(corpus) == [["007", "1.50"], ["X"], ["Red Oak", "7"]]
    assert corpus.tally["rows_after_until"] == 1


@pytest.mark.parametrize("zone", [None, "UTC", "Asia/Kolkata"])
def test_typed_columns_of_parquet(tmp_path, zone):
    times = pa.array([START + timedelta(minutes=minutes) for minutes in (1, 0, 2)], pa.timestamp("ns", zone))
    files = {"events.parquet": parquet(user=[7, 7, 7], item=pa.array(list("abc")).dictionary_encode(), time=times)}
    assert lines_of(encoded(tmp_path, files, events=COLUMNS | {"until": "2024-01-13T11:51"})) == [["b", "a"]]


def test_since_gives_what_until_holds_out(tmp_path):
    corpus = encoded(tmp_path, table(datetime.isoformat), events=COLUMNS | {"since": "2024-01-13T13:20+01:00"})
    assert lines_of(corpus) == [["X", "late"]]
    assert corpus.tally["rows_before_since"] == 4


def test_every_dropped_row_is_counted(tmp_path):
    text = "Clicks\nuser,item,time\na,oak,2\n\n,,\na, ,3\n,elm,4\na,ash,\na,fir,1\na,yew,9\n"
    corpus = encoded(tmp_path, {"events.csv": text}, events=COLUMNS | {"until": 5})
    assert lines_of(corpus) == [["fir", "oak"]]
    once = ["above_header", "without_item", "without_group", "without_time", "after_until"]
    assert corpus.tally == {"rows_read": 8, "rows_empty": 2, "sequences": 1, "tokens": 2} | {
        f"rows_{reason}": 1 for reason in once
    }


def test_groups_span_blocks_and_datasets(tmp_path, monkeypatch):
    monkeypatch.setattr(sequences, "_BLOCK_EVENTS", 7)
    rows = list(enumerate(np.random.default_rng(0).integers(10, size=200)))
    files = {
        "a.csv": "user,item\n" + "".join(f"{user},{item}\n" for item, user in rows[:100]),
        "b.jsonl": "".join(f'{{"user": {user}, "item": {item}}}\n' for item, user in rows[100:]),
    }
    corpus = encoded(tmp_path, files, threads=3, events={"item": "item", "group": "user"})
    groups = dict.fromkeys(user for _, user in rows)
    assert lines_of(corpus) == [[str(item) for item, user in rows if user == group] for group in groups]
    assert [corpus.group_ids[group] for group in corpus.groups] == list(map(str, groups))


def test_parts_are_dealt_whole_sequences(tmp_path):
    files = table(datetime.isoformat)
    parts = [encoded(tmp_path, files, options={"part": (index, 3)}, events=COLUMNS) for index in range(3)]
    assert sorted(chain(*map(lines_of, parts))) == sorted(lines_of(encoded(tmp_path, files, events=COLUMNS)))
    assert sum(part.tally["rows_read"] for part in parts) == len(ROWS)


def test_ambiguous_dates_are_named_and_then_read(tmp_path):
    files = {"events.csv": "user,item,time\na,oak,01/02/2024\na,elm,02/01/2024\n"}
    with pytest.raises(Invalid, match=r"Line 2 .*'01/02/2024'.*time_format"):
        encoded(tmp_path, files, events=COLUMNS)
    assert lines_of(encoded(tmp_path, files, events=COLUMNS | {"time_format": "%d/%m/%Y"})) == [["elm", "oak"]]


@pytest.mark.parametrize(
    ("times", "settings", "message"),
    [
        (["2024-01-01", "soon"], {}, "Line 3 .*'soon'"),
        (["13/01/2024", "01/13/2024"], {}, "Line 3 "),
        (["1", "inf"], {}, "Line 3 "),
        (["1700000000", "1700000000000"], {}, "Line 3 .*milliseconds.*seconds"),
        (["202401150905", "202413150905"], {}, "Line 3 "),
        (["15012024", "01022024"], {}, '"%d%m%Y"'),
        (["240115090500"], {}, '"%y%m%d%H%M%S"'),
        (["2024-07-01 10:00 BST"], {}, "BST, is ambiguous"),
        (["2024-07-01 10:00 BST"], {"time_format": "%Y-%m-%d %H:%M %Z"}, "BST, is ambiguous"),
        (["2024-07-01 10:00 Mars/Olympus"], {}, "unknown"),
        (["2024-07-01 25:00"], {}, "Line 2 "),
        (["March 2024"], {}, "Line 2 "),
        (["01/02/24"], {"time_format": "%d/%m/%Y"}, "does not fit"),
        (["1", "2"], {"gap_minutes": 5}, "their unit"),
        (["2024-01-01"], {"until": 5}, "as dates"),
        (["2024-01-01"], {"time_format": "%Q'"}, "neither a unit nor a pattern"),
    ],
)
def test_times_that_cannot_be_read(tmp_path, times, settings, message):
    files = {"events.csv": "user,item,time\n" + "".join(f"a,oak,{time}\n" for time in times)}
    with pytest.raises(Invalid, match=message):
        encoded(tmp_path, files, events=COLUMNS | settings)


@pytest.mark.parametrize("settings", [{"gap_minutes": 5}, {"time": "t", "until": "1/2/2024"}])
def test_settings_are_checked_at_submission(settings):
    with pytest.raises(ValidationError):
        Events(item="item", group="user", **settings)


def test_a_short_year_that_may_come_first_is_not_guessed(tmp_path):
    files = {"events.csv": "user,item,time\na,oak,24/02/01\na,elm,24/01/30\n"}
    with pytest.raises(Invalid, match="year first or last"):
        encoded(tmp_path, files, events=COLUMNS)
    assert lines_of(encoded(tmp_path, files, events=COLUMNS | {"time_format": "%y/%m/%d"})) == [["elm", "oak"]]


RATINGS = 'user,item,time,stars,paid,shop\na,oak,3,5,yes,UK\na,elm,1,"2,5",no,FR\nb,ash,2,NA,yes,\nb,fir,4,-1,yes,UK\n'


@pytest.mark.parametrize(
    ("where", "items"),
    [
        ({"stars": {"gt": 0}}, "elm oak"),
        ({"Stars": 5}, "oak"),
        ({"paid": True, "shop": {"in": ["UK", "DE"]}}, "oak fir"),
        ({"shop": {"not": "UK"}}, "elm ash"),
        ({"6": "FR"}, "elm"),
    ],
)
def test_where_chooses_the_rows(tmp_path, where, items):
    corpus = encoded(tmp_path, {"a.csv": RATINGS}, events=COLUMNS | {"where": where})
    assert list(chain(*lines_of(corpus))) == items.split()
    assert corpus.tally["rows_not_matching"] == 4 - len(items.split())
    assert corpus.reader.events == Events(**COLUMNS, where=where)


@pytest.mark.parametrize("settings", [{"where": {"shop": {"gt": 0}}}, {"weight": "shop"}])
def test_text_is_not_taken_for_a_number(tmp_path, settings):
    with pytest.raises(Invalid, match=r"Line 2 .*'UK' in 'shop'"):
        encoded(tmp_path, {"a.csv": RATINGS}, events=COLUMNS | settings)


def test_tokens_keep_their_weights_and_times_and_lines_their_groups(tmp_path, monkeypatch):
    monkeypatch.setattr(sequences, "_BLOCK_EVENTS", 64)
    user, time, weight = np.random.default_rng(0).integers([30, 9000, 5], size=(3000, 3)).T
    files = {"a.parquet": parquet(user=user, item=np.arange(3000), time=time, weight=weight)}
    events = COLUMNS | {"weight": "weight", "gap_minutes": 3, "time_format": "seconds"}
    whole = encoded(tmp_path, files, threads=16, events=events)
    assert whole.tally["rows_without_weight"] == np.sum(weight == 0) == 3000 - len(whole.tokens)
    for corpus in (whole, whole.head(0.3)):
        rows = np.array(list(chain(*lines_of(corpus))), int)
        assert corpus.times.tolist() == time[rows].tolist()
        assert corpus.weights.tolist() == weight[rows].tolist()
        groups = np.array(list(corpus.group_ids), int)[corpus.groups]
        assert np.repeat(groups, np.diff(corpus.offsets)).tolist() == user[rows].tolist()
        pauses, same_user = np.diff(time[rows]), np.diff(user[rows]) == 0
        assert pauses[same_user].min() >= 0
        assert (np.flatnonzero(~same_user | (pauses > 180)) + 1).tolist() == corpus.offsets[1:-1].tolist()


def test_a_list_gives_an_event_for_each_entry(tmp_path):
    log = """{"user": 1, "tags": ["x", "y"], "items": [{"id": 7, "n": 2}, {"id": 8, "n": 9}, {"id": 9.0, "n": 1}]}
             {"user": 2, "tags": ["y"], "items": [{"id": 7, "n": 1}]}
             {"user": 3, "tags": ["x"], "items": []}"""
    events = {"group": "user", "item": "items.id", "weight": "items.n", "where": {"tags": "x", "items.n": {"lt": 5}}}
    corpus = encoded(tmp_path, {"a.jsonl": log}, events=events)
    assert (lines_of(corpus), corpus.weights.tolist()) == ([["7", "9"]], [2, 1])


def test_a_giant_group_is_noticed_and_can_be_left_out(tmp_path):
    files = {"a.csv": "user,item\n" + "guest,oak\n" * 30 + "".join(f"{n},elm\n" for n in range(20))}
    events = {"group": "user", "item": "item"}
    assert encoded(tmp_path, files, events=events).notices[0].startswith("One group holds 60% of the events")
    (notice,) = encoded(tmp_path, files, events=events | {"where": {"user": {"not": "guest"}}}).notices
    assert notice == "30 of 50 rows (60%) were left out: 30 do not meet `where`."


def test_joined_exports_repeat_their_header(tmp_path):
    corpus = encoded(tmp_path, {"a.csv": "user,item\na,oak\n" * 2}, events={"group": "user", "item": "item"})
    assert (lines_of(corpus), corpus.tally["rows_repeating_header"]) == ([["oak", "oak"]], 1)


def test_whole_numbers_saved_as_floats_are_the_same_ids(tmp_path):
    files = {"a.csv": "user,item\n1,7\n2,2.0\n", "b.csv": "user,item\n1.0,7.0\n,8.0\n"}
    assert lines_of(encoded(tmp_path, files, events={"group": "user", "item": "item"})) == [["7", "7"], ["2.0"]]


@pytest.mark.parametrize("weight", ["1.200", "1,200"])
def test_a_weight_that_may_be_in_thousands_is_refused(tmp_path, weight):
    with pytest.raises(Invalid, match=f"Line 2 .*{weight}"):
        encoded(tmp_path, {"a.csv": f"user;item;n\n1;7;{weight}"}, events={"group": 1, "item": 2, "weight": "n"})


def test_a_reader_of_format_1_reads_as_it_did(tmp_path):
    events = COLUMNS | {"time_format": "%d/%m/%Y", "gap_minutes": None, "until": "2024-03-01", "since": None}
    stored = {"tokenizer": "whitespace", "encoding": "cp1252", "column": None, "phrases": False, "events": events}
    files = {"a.csv": "user;item;time\na;café;01/02/2024\na;elm;02/01/2024\na;fir;01/04/2024".encode("cp1252")}
    assert lines_of(encoded(tmp_path, files, **stored)) == [["elm", "café"]]
