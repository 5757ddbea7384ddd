"""The base of everything that users send as JSON."""

from pydantic import BaseModel, ConfigDict


class Schema(BaseModel):
    """Immutable once validated. Unknown fields and non-finite numbers are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)
