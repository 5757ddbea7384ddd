"""The settings that a run gets when the user names none."""

from typing import Any

from core.corpus import Corpus
from core.limits import usable_cores
from core.params import Params


def resolve(params: Params, corpus: Corpus) -> Params:
    """Every field that applies, set: as given, or else as suits this algorithm and corpus."""
    chosen: dict[str, Any] = {"threads": usable_cores()}
    standing = {name: getattr(params, name) for name in Params.model_fields.keys() - params.inapplicable}
    return Params(**standing | chosen | params.model_dump())
