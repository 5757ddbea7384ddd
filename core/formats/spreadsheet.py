"""Tables as CSV that a spreadsheet can open without running any of it."""

from collections.abc import Iterator
from typing import Any

from core.formats.writing import Spout

MEDIA_TYPE = "text/csv; charset=utf-8"

_FORMULA = r"^[\t\r\n]|^[\s\pZ]*[-=+@＝＋－＠]"
_NUMBER = r"^[-+]?\d+(\.\d+)?$"


def streamed(tables: Iterator[Any], escape_formulas: bool = True) -> Iterator[bytes]:
    """From Arrow tables of one schema. Arrow quotes every text, and encodes without the GIL."""
    import pyarrow as pa
    import pyarrow.csv

    spout = Spout()
    for place, table in enumerate(tables):
        if escape_formulas:
            columns = [_as_text(one) if pa.types.is_large_string(one.type) else one for one in table.columns]
            table = pa.table(columns, _as_text(pa.array(table.column_names, pa.large_string())).to_pylist())
        with_header = pyarrow.csv.WriteOptions(include_header=place == 0)
        pyarrow.csv.write_csv(table, spout, with_header)
        yield spout.drain()


def _as_text(cells: Any) -> Any:
    """With an apostrophe before each cell that would be taken for a formula."""
    import pyarrow.compute as pc

    risky = pc.and_not(pc.match_substring_regex(cells, _FORMULA), pc.match_substring_regex(cells, _NUMBER))
    return pc.if_else(risky, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)
