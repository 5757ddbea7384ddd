"""What the benchmark of text search is compared with: WordLlama's static model, and a small transformer."""

import json
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from core.arrays import Floats
from core.search.scan import unit

_TRANSFORMER = "Xenova/all-MiniLM-L6-v2"
_MOST_TOKENS = 256  # as sentence-transformers cuts a text for this model
_BATCH = 16


def wordllama_folder(folder: Path) -> Path:
    """Fill a Model2Vec folder with the model that the `wordllama` wheel holds."""
    spec = find_spec("wordllama")
    assert spec and spec.origin, "Install the `benchmark` group."
    wheel = Path(spec.origin).parent
    folder.mkdir()
    shutil.copy(wheel / "weights/l2_supercat_256.safetensors", folder / "model.safetensors")
    shutil.copy(wheel / "tokenizers/l2_supercat_tokenizer_config.json", folder / "tokenizer.json")
    (folder / "config.json").write_text(json.dumps({"normalize": True, "max_length": None}))
    return folder


class MiniLm:
    """all-MiniLM-L6-v2 on ONNX Runtime, in float32. The first use downloads it from Hugging Face."""

    def __init__(self) -> None:
        import onnxruntime
        import tokenizers
        from huggingface_hub import hf_hub_download

        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # or waiting would count as CPU time
        self._session = onnxruntime.InferenceSession(hf_hub_download(_TRANSFORMER, "onnx/model.onnx"), options)
        self._tokenizer = tokenizers.Tokenizer.from_file(hf_hub_download(_TRANSFORMER, "tokenizer.json")).compile()

    def embed(self, texts: list[str]) -> Floats:
        """The mean of the tokens' last states. Texts of like length share a batch, so little is padding."""
        from tokenizers import Truncation

        encodings = self._tokenizer.encode_batch(texts, padding=None, truncation=Truncation(_MOST_TOKENS))
        tokens = [np.from_dlpack(encoding.ids_dlpack) for encoding in encodings]
        order, vectors = np.argsort(list(map(len, tokens))), []
        for start in range(0, len(texts), _BATCH):
            some = [tokens[text] for text in order[start : start + _BATCH]]
            ids = np.array([np.pad(one, (0, len(some[-1]) - len(one))) for one in some], np.int64)
            mask = (np.arange(ids.shape[1]) < np.array(list(map(len, some)))[:, None]).astype(np.int64)
            states = self._session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
            vectors.append(unit(np.einsum("btd,bt->bd", states, mask)))
        return np.asarray(np.concatenate(vectors)[np.argsort(order)])
