"""What became of the input: how its files were read, how many rows were dropped, and what a user should know."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, SupportsInt

from core.arrays import Longs
from core.tables.table import Table

_MANY_LOST = 0.1  # of the rows
_MANY_EXCLUDED = 0.5  # as the reader asks
_MOST_LAYOUTS = 20
_LOST = {
    "rows_without_item": "have no item",
    "rows_without_group": "have no group, or a marker such as NA or NULL",
    "rows_without_time": "have no time",
    "rows_without_weight": "have no weight above 0",
    "rows_empty": "are empty in the columns that are read",
}
_EXCLUDED = {
    "rows_not_matching": "do not meet `where`",
    "rows_before_since": "are before `since`",
    "rows_after_until": "are after `until`",
}


@dataclass
class Account:
    """Its layouts and notices quote no cell, since keys that may not see raw rows see a job's result."""

    tally: Counter[str] = field(default_factory=Counter)
    """Only what was dropped, and for events `rows_read`."""
    layouts: list[dict[str, Any]] = field(default_factory=list)
    """Each way that a file was read, with the number of such files as `file_count`."""
    notices: list[str] = field(default_factory=list)
    suggested: dict[str, Any] = field(default_factory=dict)
    """The reader's fields that the notices ask for."""

    def add_table(self, table: Table, **sniffed: Any) -> None:
        self.count("rows_above_header", table.rows_above_header)
        self.add_layout(table.layout.model_dump(exclude_none=True) | sniffed)

    def add_layout(self, layout: dict[str, Any]) -> None:
        for known in self.layouts:
            if known == layout | {"file_count": known["file_count"]}:
                known["file_count"] += 1
                return
        if len(self.layouts) < _MOST_LAYOUTS:
            self.layouts.append(layout | {"file_count": 1})

    def count(self, name: str, rows: SupportsInt) -> None:
        if int(rows):
            self.tally[name] += int(rows)

    def notice(self, message: str, **suggested: Any) -> None:
        if message not in self.notices:
            self.notices.append(message)
        self.suggested |= suggested

    def notice_dropped(self, tally: Counter[str]) -> None:
        rows = tally["rows_read"]
        for reasons, share, verb in ((_LOST, _MANY_LOST, "were dropped"), (_EXCLUDED, _MANY_EXCLUDED, "were left out")):
            if (dropped := sum(tally[name] for name in reasons)) > share * rows:
                causes = "; ".join(f"{tally[name]:,} {cause}" for name, cause in reasons.items() if tally[name])
                self.notice(f"{dropped:,} of {rows:,} rows ({dropped / rows:.0%}) {verb}: {causes}.")

    def notice_giant_group(self, sizes: Longs) -> None:
        """sizes: each group's events. Among many groups, a smaller share is as suspect."""
        events, groups = int(sizes.sum()), int((sizes > 0).sum())
        if events >= 20 and sizes.max() > events * (0.5 if groups < 100 else 0.2):
            self.notice(
                f"One group holds {sizes.max() / events:.0%} of the events ({sizes.max():,} of {events:,}). If it "
                "stands for everyone unknown, such as 0 or guest, leave it out with events.where; or group by "
                "another column, such as the session."
            )
