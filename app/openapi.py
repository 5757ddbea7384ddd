"""What holds for every /v1 call, added to the OpenAPI document in one place."""

from typing import Any

from app.errors import Forbidden, Unauthorized, documented
from core.errors import Invalid, TooLarge, Unavailable

_ERROR = {"application/json": {"schema": {"$ref": "#/components/schemas/ErrorReply"}}}


def complete(document: dict[str, Any]) -> dict[str, Any]:
    components = document["components"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for unused in ("HTTPValidationError", "ValidationError"):
        components["schemas"].pop(unused, None)
    for path, calls in document["paths"].items():
        for call in calls.values() if path.startswith("/v1") else ():
            call["security"] = [{"key": []}, {}]
            kinds = [Unauthorized, Forbidden, Invalid, TooLarge, Unavailable]
            replies = call["responses"] | {str(status): reply for status, reply in documented(*kinds).items()}
            call["responses"] = {
                status: {"description": reply["description"], "content": _ERROR} if status >= "400" else reply
                for status, reply in sorted(replies.items())
            }
    return document
