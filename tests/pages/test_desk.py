"""Answering each kind of task."""

from datetime import timedelta

import pytest
from django.utils import timezone

from approvals import tasks
from approvals.models import Action, Run, Task
from approvals.states import Branch
from core.audit.models import Event
from core.writes import writing
from tests.harness import reply


def answer(client, action, name, **fields):
    response = client.post(f"/desk/{action.tasks.latest('pk').pk}/", {"answer": name, "note": "I looked."} | fields)
    action.refresh_from_db()
    return response


def ask(kind, action):
    with writing():
        tasks.open_task(kind, "Something is off.", action=action)


def test_an_idle_saga_is_listed_by_its_first_step(office, agency):
    run = agency.plan("book")
    with writing():
        tasks.open_task(Task.Kind.IDLE, "It was left open.", run=run)
    assert run.actions.get().summary in office.dana.get("/desk/").text


def test_work_for_a_person_is_not_said_to_await_a_reply(office):
    action = office.sent(Branch.SUCCESS, {"id": "1"})
    assert "with no reply yet" in office.dana.get(f"/actions/{action.pk}/").text
    ask(Task.Kind.MANUAL, action)
    assert "with no reply yet" not in office.dana.get(f"/actions/{action.pk}/").text


@pytest.mark.parametrize(
    ("name", "state"),
    [("applied", "succeeded"), ("not_applied", "failed"), ("send_again", "ready"), ("partial", "partial")],
)
def test_each_answer_does_what_its_button_says(office, name, state):
    action = office.sent()
    answer(office.dana, action, name)
    assert (action.state, action.tasks.get().note) == (state, "I looked.")
    assert "I looked." in office.dana.get(f"/actions/{action.pk}/").text


def test_the_result_is_typed_into_a_form_from_the_output_schema(office):
    action = office.sent()
    assert "result.id is required" in answer(office.dana, action, "applied", **{"result-1": "500"}).text
    answer(office.dana, action, "applied", **{"result-0": "7", "result-1": "500"})
    assert action.result == {"id": "7", "cents": 500}


def test_a_note_is_required(office):
    action = office.sent()
    assert (answer(office.dana, action, "applied", note=" ").status_code, action.state) == (422, "unknown")


def test_the_second_of_two_answers_is_refused_and_its_note_is_kept(office):
    action = office.sent()
    answer(office.dana, action, "applied")
    response = answer(office.person("sam"), action, "not_applied", note="Not in the ledger")
    assert (response.status_code, action.state) == (409, "succeeded")
    assert "dana has already answered" in response.text
    assert "Not in the ledger</textarea>" in response.text


def test_a_broken_result_can_only_be_acknowledged(office):
    action = office.sent(Branch.SUCCESS, {"wrong": True})
    assert answer(office.dana, action, "not_applied").status_code == 422
    answer(office.dana, action, "applied")
    assert (action.is_withheld, action.tasks.get().closed_by) == (True, "dana")


def test_a_contradiction_can_correct_the_record(office):
    action = office.sent(Branch.REFUSED)
    ask(Task.Kind.CONTRADICTION, action)
    assert "What really happened?" in office.dana.get(f"/desk/{action.tasks.get().pk}/").text
    answer(office.dana, action, "applied")
    assert action.state == "succeeded"


def test_an_action_still_being_probed_is_listed_and_can_be_settled(office):
    action = office.sent(tool="charge")
    url, given = f"/desk/unknown/{action.pk}/", {"answer": "applied", "note": "I looked."}
    assert url in office.dana.get("/desk/").text
    assert office.dana.post(url, given | {"attempt": "0"}).status_code == 409
    office.dana.post(url, given | {"attempt": "1"})
    assert Action.objects.get().state == "succeeded"


def test_tasks_from_one_outage_are_grouped_and_probed_together(office):
    earlier, *outage = (office.sent(tool="charge") for _ in range(3))
    for action in (earlier, *outage):
        ask(Task.Kind.UNKNOWN, action)
    long_ago = timezone.now() - timedelta(days=2)
    earlier.tasks.update(opened_at=long_ago, deadline=long_ago)

    text = office.dana.get("/desk/").text
    assert text.index("Overdue") < text.index("2 unknown outcomes at shop")
    office.dana.post("/desk/", {"outage": outage[0].tasks.get().pk})

    probed = Event.objects.filter(kind="action.probe_asked").values_list("subject", flat=True)
    assert set(probed) == {action.pk for action in outage}


def test_a_task_can_be_handed_on_but_only_to_a_reviewer(office):
    url, sam = f"/desk/{office.sent().tasks.get().pk}/", office.person("sam")
    office.person("max", "maintainer")
    assert url not in sam.get("/desk/?owner=me").text
    office.dana.post(url, {"owner": "sam"})
    assert office.dana.post(url, {"owner": "max"}).status_code == 403
    assert url in sam.get("/desk/?owner=me").text


def test_a_runs_task_is_listed_and_leads_to_the_runs_page(office):
    run = Run.objects.create(agent=office.agent)
    task = Task.objects.create(kind=Task.Kind.IDLE, run=run, why="It has stalled.", deadline=timezone.now())
    assert "It has stalled." in office.dana.get("/desk/").text
    assert office.dana.get(f"/desk/{task.pk}/").url == f"/runs/{run.pk}/"


def test_a_reply_that_may_have_overtaken_its_compensation_asks_whether_the_effect_stands(office):
    action = office.sent(Branch.SUCCESS, {"id": "c1"}, tool="charge")
    Action.objects.filter(pk=action.pk).update(effect="compensated", dispute="order")
    ask(Task.Kind.CONTRADICTION, action)
    assert "Does its effect stand now?" in office.dana.get(f"/desk/{action.tasks.get().pk}/").text
    answer(office.dana, action, "applied")
    assert (action.state, action.effect) == ("succeeded", "applied")


def test_the_timeline_tells_a_cause_before_its_effect(office, time_machine, monkeypatch):
    monkeypatch.setattr("approvals.pages.timeline.TOGETHER", timedelta(hours=1))
    action = office.sent()
    time_machine.move_to(timezone.now() + timedelta(hours=2))
    answer(office.dana, action, "not_applied")
    page = office.dana.get(f"/actions/{action.pk}/").text
    story = ["Its outcome became unknown", "A task was opened", "dana closed the task", "Failed, with no effect"]
    assert sorted(story, key=page.rindex) == story


@pytest.mark.parametrize(("name", "is_offered"), [("not_applied", True), ("applied", False), ("partial", False)])
def test_an_error_is_offered_as_a_refusal_unless_it_turned_out_to_have_an_effect(office, name, is_offered):
    action, maintainer = office.sent(), office.person("max", "maintainer")
    action.attempts.update(branch=Branch.IN_DOUBT, status=500, reply='{"code": "declined"}')
    url = f"/desk/{action.tasks.get().pk}/"
    assert "Treat this error as a refusal" in maintainer.get(url).text
    answer(office.dana, action, name)
    assert ("Treat this error as a refusal" in maintainer.get(url).text) == is_offered


def test_the_timeline_says_who_accepted_that_an_effect_remains(desk):
    run = desk.saga(desk.bookable("hotel"))
    desk.destination.script(reply(409))
    desk.abort(run)
    desk.work()

    desk.answer(run, "accept")

    page = desk.pages.get(f"/actions/{run.actions.get(position__isnull=False).pk}/").text
    assert f"{desk.reviewer.name} accepted that its effect remains" in page
    assert "The destination accepted it" not in page
