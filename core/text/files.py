"""The files that make up one corpus: the datasets in their order, and within an archive by name."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from core.errors import Invalid
from core.limits import Limits
from core.source import Source
from core.tables.archives import Member, files_of
from core.tables.streams import Advance
from core.text.reader import Reader


@contextmanager
def corpus_files(
    sources: Sequence[Source], reader: Reader, limits: Limits, head: bool = False
) -> Iterator[list[Source]]:
    """An archive's empty files are left out: a cluster writes one for each part that has no rows."""
    with ExitStack() as opened:
        files = [
            file for source in sources for file in opened.enter_context(files_of(source, limits, reader.files, head))
        ]
        try:
            yield [file for file in files if file.size or not isinstance(file, Member)]
        except Invalid as error:
            members = [file.name for file in files if isinstance(file, Member)]
            if len(members) > 1 and error.details.get("dataset") in members:
                message = f"{error.message} To read only some files of the archive, set `files` to a pattern."
                raise Invalid(error.code, message, **error.details) from error
            raise


def in_percent(files: Sequence[Source], report: Callable[[float], None]) -> Advance:
    """Tells `report` how much of all the files has been read."""
    total, done = max(1, sum(file.size for file in files)), 0

    def advance(size: int) -> None:
        nonlocal done
        done += size
        report(min(100, 100 * done / total))

    return advance
