"""The body of an import job."""

from typing import TYPE_CHECKING, Literal

from pydantic import ConfigDict

from core.formats.base import VectorLayout
from core.formats.registry import READERS
from store.requests.base import Ref, VersionRequest

if TYPE_CHECKING:
    Format = str
else:
    Format = Literal[*READERS]


class ImportRequest(VersionRequest, VectorLayout):
    kind = "import"
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"model": "glove", "dataset": "glove.6B.100d.txt.gz", "format": "text"}]}
    )

    dataset: str
    format: Format
    """`text` is word2vec's text, GloVe's and fastText's .vec. `fasttext` is its .bin. `csv` is a table, Excel's too."""
    skip_bad_rows: bool = False
    """Leave out and count a row with a broken key or number, instead of failing."""
    align: bool | Ref = False
    """Rotate the vectors onto the live version, or onto this one of any model. By default they stay as they are."""

    def dataset_names(self) -> list[str]:
        return [self.dataset, *super().dataset_names()]

    def refs(self) -> list[str]:
        return [self.align] if isinstance(self.align, str) else []
