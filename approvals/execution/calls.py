"""A call that a claim hands to the worker, to be made once the claim has committed."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from django.conf import settings
from django.utils import timezone

from approvals import locks
from approvals.execution import lanes
from approvals.models import Action
from approvals.states import Branch
from catalog.connectors.dialing import Connectors
from catalog.connectors.replies import Delivery, Reply
from catalog.connectors.requests import Outbound
from catalog.models import Service
from catalog.spec.tools import ToolSpec
from core import writes


def lease_for(tool: ToolSpec) -> datetime:
    """Longer than the call can take, so that it lapses only when its holder is dead or frozen."""
    return timezone.now() + tool.timeout + settings.LASTCALL_LEASE_MARGIN


def _last_moment_to_start() -> float:
    return time.monotonic() + settings.LASTCALL_LEASE_MARGIN.total_seconds() / 2


@dataclass(frozen=True, slots=True)
class Call:
    action_id: str
    service: Service
    tool: ToolSpec
    request: Outbound
    record: Callable[[Action, Reply], Branch]  # runs in a transaction, with the action locked
    is_lookup: bool = False
    trace: str = ""
    start_by: float = field(default_factory=_last_moment_to_start)

    async def make(self, connectors: Connectors) -> Reply:
        if time.monotonic() > self.start_by:
            return Reply(Delivery.UNSENT, "The worker was held up until too little of its lease was left.")
        request = self.request
        if self.trace and "traceparent" not in map(str.lower, request.headers):
            request = replace(request, headers=request.headers | {"traceparent": self.trace})
        return await connectors.call(self.service, self.tool, request)


def record_replies(finished: Sequence[tuple[Call, Reply]]) -> list[None]:
    with writes.writing():
        troubled = lanes.troubled.later({call.service.pk for call, _ in finished})
        actions = locks.actions(call.action_id for call, _ in finished)
        signs = [
            lanes.Sign(call.service, lanes.is_down(reply, call.record(actions[call.action_id], reply)), call.is_lookup)
            for call, reply in finished
        ]
        lanes.take_note(signs, troubled)
    return [None] * len(finished)
