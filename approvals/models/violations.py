from functools import partial

from django.db import models
from django.utils import timezone

from approvals.models.actions import Action
from catalog.models import DataContract, Version
from core.accounts.models import Agent
from core.fields import Code, ExactJSON, new_id


class Violation(models.Model):
    """One clause that one call broke. Only `approvals.violations` writes it."""

    class Kind(models.TextChoices):
        INPUT_SCHEMA = "input_schema", "Input schema"
        PRECONDITION = "precondition"
        INVARIANT = "invariant"
        OUTPUT_SCHEMA = "output_schema", "Output schema"
        POSTCONDITION = "postcondition"
        TOOL_INVARIANT = "tool_invariant", "Tool's invariant"
        SAMPLED = "sampled", "Sampled clause"
        DATA_CONTRACT = "data_contract", "Data contract"

    OF_A_RESULT = (Kind.OUTPUT_SCHEMA, Kind.POSTCONDITION, Kind.TOOL_INVARIANT, Kind.SAMPLED)

    id = Code(primary_key=True, default=partial(new_id, "vio"))
    kind = models.CharField(max_length=16, choices=Kind)
    clause = models.TextField()  # a rule's source, a field that its schema refused, or words
    message = models.TextField()  # with secrets masked
    producer = models.TextField()  # who made the value, as in "agent support" or "tool refund"
    consumer = models.TextField()  # whom it was meant for
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)
    tool = models.TextField()  # none for a write to memory, which has a `contract` instead
    contract = models.ForeignKey(DataContract, models.PROTECT, null=True, related_name="+", db_index=False)
    version = models.ForeignKey(Version, models.PROTECT, null=True, related_name="+", db_index=False)
    action = models.ForeignKey(Action, models.PROTECT, null=True, related_name="violations")  # a refused plan has none
    arguments = ExactJSON()  # exactly as they were, secrets too
    result = ExactJSON(null=True)
    excerpt = models.TextField()  # the start of the masked arguments, which is what a search reads
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(fields=["tool", "id"], name="violation_by_tool"),
            models.Index(fields=["agent", "id"], name="violation_by_agent"),
            models.Index(fields=["kind", "id"], name="violation_by_kind"),
        ]

    @property
    def is_of_a_result(self) -> bool:
        return self.kind in self.OF_A_RESULT
