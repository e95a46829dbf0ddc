"""The list of runs, a run's page with its task, and Undo."""

import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from approvals.models import Action, Run
from approvals.pages import live
from approvals.states import Branch


def badge(response):
    return response.context["heading"].badge.label


def offered(response):
    return [choice.answer for choice in response.context["question"].choices]


def undo(office, path, **fields):
    digest = office.dana.get(f"{path}undo/").context["shown"].preview.digest
    return office.dana.post(f"{path}undo/", {"digest": digest} | fields)


def test_an_unwound_saga_shows_each_compensation_and_what_the_world_has_seen(agency):
    page = agency.page(agency.played("book", "book", "ship", refusing=["ship"]))

    stops = page.context["picture"].stops
    assert [[one.arguments for one in stop.compensations] for stop in stops] == [
        [{"booking": "id-1"}],
        [{"booking": "id-2"}],
        [],
    ]
    assert (badge(page), page.text.count("The world has seen both")) == ("Compensated", 2)
    assert "Point of no return</strong>, not crossed<" in page.text
    assert not re.search(r"roll(ed)? ?back", page.text, re.IGNORECASE)


def test_a_rejected_plan_is_not_called_compensated(agency):
    run = agency.plan("book", "ship")
    agency.decide(run, "reject")
    assert badge(agency.page(agency.work(run))) == "Nothing happened"


def test_a_step_counts_down_to_its_point_of_no_return_and_then_the_line_is_drawn(office, agency):
    run = agency.played("book", "book")
    first = run.actions.get(position=1)
    for text in (agency.page(run).text, office.dana.get(f"/actions/{first.pk}/").text):
        assert f'datetime="{first.returnable_until.isoformat()}" data-style="countdown"' in text
        assert 'class="no-return"' not in text

    Action.objects.filter(pk=first.pk).update(sent_at=timezone.now() - timedelta(hours=3))

    assert "Point of no return</strong>, crossed" in agency.page(run).text
    assert f"/actions/{first.pk}/undo/" not in office.dana.get(f"/actions/{first.pk}/").text


def test_the_line_is_drawn_at_the_step_that_crossed_it(office, agency):
    office.decide(office.propose(run="chat"), "reject")
    picture = agency.page(office.sent(Branch.SUCCESS, tool="ship", run="chat").run).context["picture"]
    assert (picture.pivot.number, picture.pivot.crossing) == (2, "crossed")


@pytest.mark.parametrize(
    ("answer", "label"), [("retry", "Compensated"), ("by_hand", "Compensated"), ("accept", "Effects remain")]
)
def test_a_stuck_compensation_is_reached_from_the_desk_and_answered(office, agency, answer, label):
    run = agency.played("book", "ship", refusing=["ship", "cancel"])
    [link] = re.findall(r'href="(/desk/task_\w+/)"', office.dana.get("/desk/").text)
    assert offered(office.dana.get(link, follow=True)) == ["retry", "by_hand", "accept", "keep"]

    agency.answer(run, answer)

    page = agency.page(agency.work(run))
    assert (badge(page), "I looked." in page.text) == (label, True)


@pytest.mark.parametrize(
    ("answer", "label"), [("retry", "Committed"), ("skip", "Committed"), ("unwind", "Effects remain")]
)
def test_a_failure_past_the_point_of_no_return_is_answered(agency, answer, label):
    run = agency.played("book", "ship", "refund", refusing=["refund"])
    assert offered(agency.page(run)) == ["retry", "skip", "unwind"]

    agency.answer(run, answer)

    page = agency.page(agency.work(run))
    assert (badge(page), "Every step succeeded" in page.text) == (label, answer == "retry")


@pytest.mark.parametrize(
    ("slip", "status"),
    [({"digest": "old"}, 409), ({"task": "task_old"}, 409), ({"task": ""}, 422), ({"note": " "}, 422)],
    ids=str,
)
def test_an_answer_to_something_else_or_without_a_note_changes_nothing(agency, slip, status):
    run = agency.played("book", "ship", "refund", refusing=["refund"])
    assert agency.answer(run, "unwind", **slip).status_code == status
    assert agency.work(run).state == "stuck"


def test_an_idle_saga_can_be_handed_on_and_committed(office, agency):
    run, eli = agency.work(agency.plan(idle_after=timedelta(microseconds=1))), office.person("eli")
    page = eli.post(f"/desk/{run.tasks.get().pk}/", {"owner": "eli"}, follow=True)
    assert (page.context["task"].owner, offered(page)) == (eli.user, ["commit", "unwind"])

    agency.answer(run, "commit")

    assert agency.work(run).state == "committed"


def test_one_action_of_a_plain_run_is_undone_and_both_runs_show_it(office, agency):
    action = office.sent(Branch.SUCCESS, {"id": "b-7"}, tool="book", run="chat")
    assert "POST http://127.0.0.1:9/cancel" in office.dana.get(f"/actions/{action.pk}/undo/").text

    undo(office, f"/actions/{action.pk}/")

    for run in (agency.work(Run.objects.get(undoes=action)), action.run):
        [stop] = agency.page(run).context["picture"].stops
        assert [(one.state, one.arguments) for one in stop.compensations] == [("succeeded", {"booking": "b-7"})]
    assert "nothing here that can be undone" in office.dana.get(f"/actions/{action.pk}/undo/").text


def test_undo_on_a_stale_preview_shows_the_new_one_and_keeps_the_note(office, agency):
    run = agency.played("book")
    refused = undo(office, f"/runs/{run.pk}/", digest="old", note="Wrong customer")
    assert (refused.status_code, agency.work(run).state) == (409, "committed")
    assert "Wrong customer</textarea>" in refused.text


def test_only_reviewers_can_answer_or_undo(office, agency, client):
    stuck, done = agency.played("book", "ship", refusing=["ship", "cancel"]), agency.played("book")
    maintainer = office.person("max", "maintainer")
    for page in (f"/runs/{stuck.pk}/", f"/runs/{done.pk}/undo/", f"/actions/{done.actions.get().pk}/undo/"):
        assert not re.search(r'name="(do|answer|owner)"| style=', maintainer.get(page).text)
        assert (maintainer.post(page).status_code, client.get(page).status_code) == (403, 302)


@pytest.mark.parametrize("page", ["/runs/x/", "/runs/x/undo/", "/actions/x/undo/", "/inbox/runs/x/"])
def test_what_does_not_exist_is_not_found(office, page):
    assert office.dana.get(page).status_code == 404


def test_a_search_of_runs_that_stops_short_says_so_and_goes_on_from_there(office, monkeypatch):
    monkeypatch.setattr("sagas.pages.listing.REACH", 2)
    wanted, *_ = (office.propose(run=name).run for name in ("needle", "hay", "straw"))

    first = office.dana.get("/runs/?q=needle")
    second = office.dana.get(f"/runs/?q=needle&before={first.context['found'].before}")

    assert ("No match so far" in first.text, "Continue" in first.text, "Continue" in second.text) == (True, True, False)
    assert [row.run for row in second.context["rows"]] == [wanted]
    assert [row.run for row in office.dana.get(f"/runs/?q={wanted.pk}").context["rows"]] == [wanted]


def test_the_list_is_filtered_by_its_address_and_a_name_stays_text(office, agency):
    done, stuck = agency.played("book"), agency.played("book", "ship", refusing=["ship", "cancel"])
    plain = office.propose({"for": "Maya"}, run="<b>chat</b>").run

    def listed(query):
        return [row.run for row in office.dana.get(f"/runs/?{query}").context["rows"]]

    assert listed("") == [plain, stuck, done]
    assert (listed("state=person"), listed("state=committed")) == ([plain, stuck], [done])
    assert (listed("kind=saga&tool=ship"), listed("q=maya"), listed("agent=nobody")) == ([stuck], [plain], [])
    for page in ("/runs/", f"/runs/{plain.pk}/", f"/runs/{plain.pk}/undo/", f"/inbox/runs/{plain.pk}/"):
        assert "&lt;b&gt;chat" in (text := office.dana.get(page).text)
        assert "<b>" not in text


def test_a_poll_is_empty_until_the_run_moves(office, agency, monkeypatch):
    monkeypatch.setattr(live, "LONGEST_UNCHANGED", float("inf"))
    run = agency.plan("book", "book")
    headers = {live.STAMP: agency.page(run).context["pulse"]["stamp"]}
    assert office.dana.get(f"/runs/{run.pk}/", headers=headers).status_code == 204
    agency.decide(run)
    assert office.dana.get(f"/runs/{run.pk}/", headers=headers).status_code == 200


def queries(office, *pages):
    with CaptureQueriesContext(connection) as made:
        assert {office.dana.get(page).status_code for page in pages} == {200}
    return len(made)


def test_a_plan_of_200_steps_takes_no_more_queries_than_one_of_two(office, agency):
    def cost(size):
        run = agency.plan(*["book"] * size)
        return queries(office, "/runs/", f"/runs/{run.pk}/", f"/inbox/runs/{run.pk}/", f"/runs/{run.pk}/undo/")

    cost(2)  # compiles the tools
    assert cost(2) == cost(200)


def test_more_compensations_take_no_more_queries(office, agency):
    def cost(size):
        done, unwound = agency.played(*["book"] * size), agency.played(*["book"] * size, "ship", refusing=["ship"])
        return queries(office, f"/runs/{done.pk}/undo/", f"/runs/{unwound.pk}/")

    assert cost(2) == cost(8)
