"""Puts an AI agent's tools behind a Lastcall server."""

from lastcall_client.client import Client
from lastcall_client.errors import (
    ActionError,
    ApiError,
    Expired,
    Incomplete,
    LastcallError,
    NothingHappened,
    NotInCatalog,
    Pending,
    Refused,
    Rejected,
    SagaError,
    Stuck,
    Unknown,
    Unreachable,
    Unwound,
)
from lastcall_client.permits import current_permit
from lastcall_client.records import Action, Options, Permit, Run, Tool
from lastcall_client.sagas import Saga

__all__ = [
    "Action",
    "ActionError",
    "ApiError",
    "Client",
    "Expired",
    "Incomplete",
    "LastcallError",
    "NotInCatalog",
    "NothingHappened",
    "Options",
    "Pending",
    "Permit",
    "Refused",
    "Rejected",
    "Run",
    "Saga",
    "SagaError",
    "Stuck",
    "Tool",
    "Unknown",
    "Unreachable",
    "Unwound",
    "current_permit",
]
