"""The body of an import job."""

from typing import TYPE_CHECKING, Literal

from pydantic import ConfigDict, Field

from core.evaluation.tasks import EvaluationTask
from core.formats.registry import READERS
from core.retraining.gate import Gate
from core.text.reader import Encoding
from store.requests.base import JobRequest, ModelName

if TYPE_CHECKING:
    Format = str
else:
    Format = Literal[*READERS]


class ImportRequest(JobRequest):
    kind = "import"
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"model": "glove", "dataset": "glove.6B.100d.txt.gz", "format": "text"}]}
    )

    model: ModelName
    dataset: str
    format: Format
    """`text` is word2vec's text, GloVe's and fastText's .vec. `fasttext` is its .bin."""
    encoding: Encoding = "utf-8"
    """Of the keys, in the formats that do not say."""
    skip_bad_rows: bool = False
    """Leave out and count a row with a broken key or number, instead of failing."""
    evaluate: list[EvaluationTask] = Field([], max_length=100)
    align: bool = False
    """Rotate the vectors onto the live version. By default a file keeps its own numbers."""
    promote: bool | Gate = False
    """Make the new version live: always, or if it passes this gate. A model's first version needs no promotion."""

    def dataset_names(self) -> list[str]:
        return [self.dataset, *(name for task in self.evaluate for name in task.dataset_names())]
