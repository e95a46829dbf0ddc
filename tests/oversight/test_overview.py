"""The overview's figures."""

from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from approvals.models import Action, Task


def shown(bars):
    return {bar.label: bar.value for bar in bars if bar.value != "0"}


def test_it_counts_what_waits_and_what_is_overdue(office):
    old, _ = office.propose(), office.propose(expires_in=timedelta(minutes=5))
    Action.objects.filter(pk=old.pk).update(created_at=F("created_at") - timedelta(hours=2))
    office.sent(), office.sent()
    Task.objects.filter(pk=Task.objects.first().pk).update(deadline=timezone.now())
    seen = office.dana.get("/overview/").context
    assert [seen[name] for name in ("waiting", "expiring", "tasks", "overdue")] == [2, 1, 2, 1]
    assert shown(seen["ages"]) == {"Under a minute": "1", "1 to 8 hours": "1"}


def test_a_tool_is_a_candidate_until_one_of_its_actions_is_rejected(office):
    for _ in range(10):
        office.decide(office.propose(), "confirm")
    [(latest, count)] = office.dana.get("/overview/").context["always_approved"]
    assert (latest.tool, count) == ("refund", 10)

    office.decide(office.propose(), "reject")
    seen = office.dana.get("/overview/").context
    assert seen["always_approved"] == []
    assert (shown(seen["by_tool"]), shown(seen["by_agent"])) == ({"refund": "9% of 11"}, {"helper": "9% of 11"})
    assert shown(seen["times"]) == {"Under a minute": "11"}


def test_it_says_how_unknown_outcomes_were_settled(office):
    settled, _ = office.sent(), office.sent()
    for action in Action.objects.all():
        action.attempts.update(branch="in_doubt")
    office.dana.post(f"/desk/{settled.tasks.get().pk}/", {"answer": "applied", "note": "I looked."})
    assert shown(office.dana.get("/overview/").context["doubts"]) == {"By a person": "1", "Not settled yet": "1"}
