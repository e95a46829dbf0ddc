"""Several decisions at once, each bound to the digest that was shown."""

import pytest

from approvals.models import Action, Decision
from tests.pages.office import edited


def bulk(client, do, *actions, **fields):
    return client.post("/inbox/bulk/", {"do": do, "pick": [f"{one.pk}:{one.digest}" for one in actions]} | fields)


def states(*actions):
    return [Action.objects.get(pk=action.pk).state for action in actions]


def test_the_review_lays_out_each_request_and_what_cannot_be_undone_takes_a_second_step(office):
    refund, charge, other = office.propose({"to": "Ada", "cents": 731}), office.propose(tool="charge"), office.propose()
    review = bulk(office.dana, "review", refund, charge)
    assert "731" in review.text
    assert [detail.action for detail in review.context["irreversible"]] == [refund]
    assert "Refund: Ada" in review.text.partition('<dialog id="confirm"')[2]

    assert bulk(office.dana, "approve", refund, charge).status_code == 422
    assert states(refund, charge) == ["pending", "pending"]
    assert bulk(office.dana, "confirm", refund, charge).url == "/inbox/"
    assert states(refund, charge, other) == ["ready", "ready", "pending"]


@pytest.mark.parametrize("do", ["review", "confirm"])
def test_stale_requests_are_named_and_left_alone(office, do):
    bo, (changed, decided, sound) = office.person("bo"), (office.propose({"cents": n}) for n in (1, 2, 3))
    edited(bo, changed, 60_000)
    office.decide(decided, "reject", by=bo)

    response = bulk(office.dana, do, changed, decided, sound)

    assert [one.action for one in response.context["left_out"]] == [changed, decided]
    assert all(words in response.text for words in ("Refund: 60000", "has changed since", "it is rejected"))
    assert f"{changed.pk}:" not in response.text
    mine = Decision.objects.filter(reviewer=office.dana.user).values_list("action", flat=True)
    assert list(mine) == ([sound.pk] if do == "confirm" else [])


def test_a_cards_box_covers_the_requests_that_were_on_it_and_no_later_one(office):
    shown = [office.propose(run="chat") for _ in range(2)]
    [row] = office.dana.get("/inbox/").context["rows"]
    later = office.propose(run="chat")
    office.dana.post("/inbox/bulk/", {"do": "reject", "pick": " ".join(row.picks), "note": "Wrong shop"})
    assert states(*shown, later) == ["rejected", "rejected", "pending"]
    assert Action.objects.get(pk=shown[0].pk).error["message"] == "Wrong shop"


@pytest.mark.parametrize(
    ("more", "status"),
    [
        ("junk", 422),
        ("\0", 422),
        (f"act_{0:026}:{0:064}", 404),
        (" ".join(f"act_{n:026}:{0:064}" for n in range(100)), 422),
    ],
    ids=["junk", "nul", "missing", "too many"],
)
def test_a_selection_that_makes_no_sense_decides_nothing(office, more, status):
    action = office.propose()
    response = bulk(office.dana, "confirm", pick=[f"{action.pk}:{action.digest}", more])
    assert (response.status_code, states(action)) == (status, ["pending"])
