"""Progress bars for uploads, downloads and jobs: in a notebook, in a terminal, or as lines of a log."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from html import escape
from typing import TYPE_CHECKING, Any

from embedloom.display import plain

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_REDRAW_SECONDS = 0.2


class Bar:
    """The progress of one piece of work, which goes through stages. This base class shows nothing."""

    is_shown = False

    def update(self, stage: str, share: float | None = None, detail: str = "") -> None:
        """`share` is how much of the stage is done, from 0 to 1, if that is known."""

    def close(self) -> None:
        pass


@contextmanager
def progress_bar(wanted: bool | None, title: str) -> Iterator[Bar]:
    """A bar that suits where the program runs. If `wanted` is None, there is one only where someone is watching."""
    if wanted is False:
        bar = Bar()
    elif _in_notebook():
        bar = _NotebookBar(title)
    elif sys.stderr and sys.stderr.isatty():
        bar = _TerminalBar()
    else:
        bar = _LogBar(title) if wanted else Bar()
    try:
        yield bar
    finally:
        bar.close()


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class _LogBar(Bar):
    """A line for each stage."""

    is_shown = True

    def __init__(self, title: str) -> None:
        self._title, self._stage = title, ""

    def update(self, stage: str, share: float | None = None, detail: str = "") -> None:
        if stage != self._stage:
            self._stage = stage
            print(plain(f"{self._title}: {stage}"), file=sys.stderr)


class _NotebookBar(Bar):
    """Plain HTML that is redrawn in place, so that it needs no widgets."""

    is_shown = True

    def __init__(self, title: str) -> None:
        self._title = title
        self._output: Any = sys.modules["IPython"].display.display({"text/plain": title}, raw=True, display_id=True)
        self._drawn_at = 0.0
        self._state: tuple[str, float | None, str] = ("", None, "")

    def update(self, stage: str, share: float | None = None, detail: str = "") -> None:
        is_new, self._state = stage != self._state[0], (stage, share, detail)
        if is_new or time.monotonic() - self._drawn_at > _REDRAW_SECONDS:
            self._draw(*self._state)

    def close(self) -> None:
        stage, share, detail = self._state
        self._draw(stage, share or 0, detail)  # without a value, the bar would go on moving

    def _draw(self, stage: str, share: float | None, detail: str) -> None:
        text = plain(f"{self._title}: {stage}{f', {detail}' if detail else ''}")
        value = "" if share is None else f' value="{share:.3f}"'
        self._output.update({"text/plain": text, "text/html": f"<progress{value}></progress> {escape(text)}"}, raw=True)
        self._drawn_at = time.monotonic()


class _TerminalBar(Bar):
    """A bar for each stage, on standard error. Jobs that are awaited side by side share one live display."""

    is_shown = True
    _open = 0
    _lock = threading.Lock()

    def __init__(self) -> None:
        self._stage = ""
        self._task: TaskID | None = None
        with self._lock:
            _TerminalBar._open += 1
            self._display = _live_display()

    def update(self, stage: str, share: float | None = None, detail: str = "") -> None:
        if self._task is None or stage != self._stage:
            if self._task is not None and stage not in ("failed", "cancelled"):
                self._display.update(self._task, total=1, completed=1)
            self._stage, self._task = stage, self._display.add_task(plain(stage), total=None, detail="")
        self._display.update(self._task, total=None if share is None else 1, completed=share, detail=plain(detail))

    def close(self) -> None:
        with self._lock:
            _TerminalBar._open -= 1
            if not _TerminalBar._open:
                self._display.stop()
                _live_display.cache_clear()


@cache
def _live_display() -> "Progress":
    from rich import progress
    from rich.console import Console

    display = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(24),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[detail]}", markup=False),
        console=Console(stderr=True),
        redirect_stdout=False,
    )
    display.start()
    return display
