"""The ways in which Lastcall says no. Each door turns them into its own form: problem+json, a page, an exit code."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Refusal(Exception):
    status = 400
    code = "bad_request"

    def __init__(self, message: str, /, *, field: str = "", **details: Any) -> None:
        super().__init__(message)
        self.message = message
        self.details = {"field": field, **details} if field else details


class Unauthenticated(Refusal):
    status, code = 401, "unauthenticated"


class Forbidden(Refusal):
    status, code = 403, "forbidden"


class NotFound(Refusal):
    status, code = 404, "not_found"


class Conflict(Refusal):
    """It was a fair request a moment ago, but things have moved on."""

    status, code = 409, "conflict"


class TooLarge(Refusal):
    status, code = 413, "too_large"


class Invalid(Refusal):
    status, code = 422, "invalid"


class TooMany(Refusal):
    """Its `retry_after` is in seconds."""

    status, code = 429, "too_many"


def each(answer: Callable[[T], R], requests: Iterable[T]) -> list[R | Refusal]:
    """Answer a batch, where one member's refusal is no reason to fail the rest. `answer` refuses before it writes."""
    answers: list[R | Refusal] = []
    for request in requests:
        try:
            answers.append(answer(request))
        except Refusal as refusal:
            answers.append(refusal)
    return answers


def granted(answer: T | Refusal) -> T:
    """For callers that passed a list of one to a function that answers each member separately."""
    if isinstance(answer, Refusal):
        raise answer
    return answer
