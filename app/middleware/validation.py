"""Validates a body as its route's schema says, at a cost that a caller cannot blow up.

Left as it is, Pydantic builds an error for each bad item and unknown field, and holds the GIL from start to end. So
the schema is rewritten: collections stop at their first bad item, and Python, which lets other threads run, is called
all along.
"""

from collections.abc import Callable, Collection
from functools import cache, partial
from itertools import islice
from typing import Annotated, Any

from pydantic import TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import SchemaValidator, core_schema

from app.errors import PROBLEMS_SHOWN, invalid_request

# Where one of Pydantic's core schemas holds others: a single one, a list of them, or a dict of them.
_CHILDREN = (
    *("schema", "items_schema", "keys_schema", "values_schema", "choices", "fields", "definitions", "steps"),
    *("lax_schema", "strict_schema", "json_schema", "python_schema"),
)
_LONG_LIST = 10_000


def body_validator(field: FieldInfo) -> Callable[[Any], Any]:
    """A function from parsed JSON, or None if there was no body, to the value of a route's body parameter."""

    @cache  # built at the first call, so that the server starts sooner
    def validator() -> SchemaValidator:
        annotation: Any = Annotated[field.annotation, *field.metadata] if field.metadata else field.annotation
        return SchemaValidator(_bounded(TypeAdapter(annotation).core_schema), _use_prebuilt=False)

    def validate(parsed: Any) -> Any:
        if parsed is None and field.is_required():
            raise invalid_request([{"type": "missing", "loc": ("body",)}])
        try:
            return None if parsed is None else validator().validate_python(parsed)
        except ValidationError as error:
            problems = [found | {"loc": ("body", *found["loc"])} for found in error.errors(include_url=False)]
            raise invalid_request(problems) from None

    return validate


def _bounded(original: Any) -> Any:
    """A copy of a core schema, and of all those within it, that fails fast and lets go of the GIL."""
    schema = {name: _each(name, part) if name in _CHILDREN else part for name, part in original.items()}
    match schema["type"]:
        case "list" | "tuple" | "set" | "frozenset":
            return _after(_in_steps, schema | {"fail_fast": True})
        case "dict":
            keys = _after(lambda key: key, schema.get("keys_schema", core_schema.any_schema()))
            return schema | {"fail_fast": True, "keys_schema": keys}
        case "model-fields":
            names = {field.get("validation_alias", name) for name, field in schema["fields"].items()}
            return _after(partial(_few_unknown, names), schema)
        case "union":  # an error's path names the member: by these labels, app.errors can leave it out
            return schema | {"choices": [(member, f"<{member['type']}>") for member in schema["choices"]]}
    return schema


def _each(name: str, children: Any) -> Any:
    if isinstance(children, list):
        return [_bounded(child[0] if isinstance(child, tuple) else child) for child in children]
    if name in ("fields", "choices"):
        return {key: _bounded(child) for key, child in children.items()}
    return _bounded(children)


def _after(function: Callable[[Any], Any], schema: Any) -> Any:
    """`schema`, applied to what `function` makes of the input."""
    return core_schema.no_info_before_validator_function(function, schema, ref=schema.pop("ref", None))


def _in_steps(given: Any) -> Any:
    return (item for item in given) if isinstance(given, list) and len(given) > _LONG_LIST else given


def _few_unknown(names: Collection[str], given: Any) -> Any:
    """An object without those of its unknown fields that an error would not show."""
    if not isinstance(given, dict) or len(given) <= len(names) + PROBLEMS_SHOWN:
        return given
    first = dict(islice(given.items(), len(names) + PROBLEMS_SHOWN))
    return first | {name: given[name] for name in names if name in given}
