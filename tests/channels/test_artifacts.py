import base64
import hashlib
from datetime import timedelta

import pytest
from django.db import connection
from django.test import Client

from approvals.artifacts import uploads
from approvals.models import Artifact, Notice
from approvals.notices import letters
from approvals.notices.channels import slack
from catalog.changes.plans import Unsound
from catalog.spec.channels import MAX_ARTIFACT
from core.accounts import agents
from core.accounts.models import OPERATOR
from core.errors import Invalid, TooLarge
from lastcall.ops import retention
from sagas import memory, opening
from sagas.plans import PlannedStep
from tests.evolution.shapes import STRING, record
from tests.harness import reply

ROWS = {"type": "array", "items": record(cents=STRING | {"pattern": "^[0-9]+$"})}
CSV = "\ufeffname,cents\r\n<script>José</script>,5\r\n\r\n".encode()


def upload(desk, content=CSV, media_type="text/csv; charset=utf-8", by=None):
    return uploads.upload(by or desk.agent, content, media_type).reference


@pytest.fixture
def desk(desk):
    desk.tool("payroll", artifacts={"file": {"types": ["csv"], "max_bytes": 100, "content_schema": ROWS}})
    return desk


def send(desk, reference):
    return desk.after_work(desk.approve(desk.propose("payroll", {"file": reference})))


@pytest.mark.parametrize(
    ("sent_as", "sent"), [("base64", base64.b64encode(CSV).decode()), ("text", CSV.decode("utf-8-sig"))]
)
def test_the_destination_gets_the_file(desk, sent_as, sent):
    desk.tool("payroll", artifacts={"file": {"types": ["csv"], "sent_as": sent_as}})

    assert upload(desk) == upload(desk)
    assert send(desk, upload(desk)).state == "succeeded"
    assert desk.sent == [{"file": sent}]


@pytest.mark.parametrize(
    ("content", "media_type", "said"),
    [
        (b"%PDF-1.7", "application/pdf", "uploaded as text/csv"),
        (b"cents\n" + b"1\n" * 50, "text/csv", "at most 100 bytes"),
        (b"cents\n1\nlots\n", "text/csv", "file[1].cents"),
    ],
)
def test_type_size_and_schema_are_checked_when_it_is_handed_on(desk, content, media_type, said):
    assert said in desk.propose("payroll", {"file": upload(desk, content, media_type)}).error["message"]


@pytest.mark.parametrize(
    ("content", "media_type"),
    [
        (b"", "text/plain"),
        (b"<svg/>", "image/png"),
        (b"{", "application/json"),
        (b"a,b\n1\n", "text/csv"),
        (b"\xff", "text/plain"),
    ],
)
def test_a_file_must_be_what_it_is_said_to_be(desk, content, media_type):
    with pytest.raises(Invalid):
        upload(desk, content, media_type)


def test_a_file_is_private_to_its_agent(desk):
    theirs = upload(desk, by=agents.add("other", tools=["*"], by=OPERATOR))

    for given in (theirs, "payroll.csv", 5, None):
        assert "this agent has uploaded" in desk.propose("payroll", {"file": given}).error["message"]


def test_other_bytes_than_were_approved_are_never_sent(desk):
    action = desk.approve(desk.propose("payroll", {"file": upload(desk)}))
    Artifact.objects.update(content=b"cents\n999\n")

    assert desk.after_work(action).state == "cancelled"
    assert desk.sent == []


def test_retention_removes_only_the_files_that_nothing_needs(desk):
    desk.tool("payroll", approval={"expires_after": "90d"}, artifacts={"file": {"types": ["csv"]}})
    _, waiting, sent = (upload(desk, f"cents\n{cents}\n".encode()) for cents in range(3))
    desk.propose("payroll", {"file": waiting})
    send(desk, sent)
    desk.wait(timedelta(days=31))
    recent = upload(desk)

    retention.purge(timedelta(days=30))

    assert set(Artifact.objects.values_list("reference", flat=True)) == {waiting, recent}


def test_retention_keeps_a_file_that_only_a_result_names(desk):
    reference = upload(desk)
    desk.wait(timedelta(days=31))
    desk.destination.script(reply(body={"newest": reference}))
    found = desk.after_work(desk.propose(desk.tool("find_payroll", undo="read_only")))

    retention.purge(timedelta(days=30))

    assert send(desk, found.result["newest"]).state == "succeeded"


def in_an_action(desk, reference):
    desk.propose("payroll", {"file": reference})


def in_an_edit(desk, reference):
    desk.approve(desk.propose("payroll", {"file": upload(desk, b"cents\n1\n")}), arguments={"file": reference})


def in_an_adapter(desk, reference):
    adapter = f'{{"file": "{reference}", "after": steps.a.result}}'
    steps = [PlannedStep("a", "restore", {}), PlannedStep("b", "payroll", {}, adapter)]
    opening.open_saga(desk.agent, opening.Opening("plan", steps))


def in_memory(desk, reference):
    desk.publish(contracts=[{"name": "file", "value_schema": STRING}])
    memory.write(desk.agent, desk.saga().pk, {"kept": memory.Entry("file", reference)})


@pytest.mark.parametrize("refer", [in_an_action, in_an_edit, in_an_adapter, in_memory])
def test_a_file_that_is_referred_to_again_during_a_purge_is_kept(desk, refer):
    references = [reference := upload(desk)]
    desk.wait(timedelta(days=31))

    def just_before_its_removal(execute, sql, *rest):
        if sql.startswith('DELETE FROM "approvals_artifact"') and references:
            refer(desk, references.pop())
        return execute(sql, *rest)

    with connection.execute_wrapper(just_before_its_removal):
        retention.purge(timedelta(days=30))

    assert references == []
    assert send(desk, reference).state == "succeeded"


def test_a_file_cannot_go_in_the_address(desk):
    with pytest.raises(Unsound, match="body"):
        desk.tool("get", request={"method": "POST", "path": "/{file}"}, artifacts={"file": {"types": ["txt"]}})


def test_a_reviewer_sees_it_as_text_and_downloads_it_as_an_attachment(desk):
    action = desk.propose("payroll", {"file": upload(desk)})
    address = f"/actions/{action.pk}/files/{hashlib.sha256(CSV).hexdigest()}/"
    assert Client().get(address).status_code == 302

    page, download = desk.pages.get(f"/actions/{action.pk}/").content.decode(), desk.pages.get(address)

    assert "&lt;script&gt;José" in page
    assert address in page
    assert (download.getvalue(), download["Content-Type"]) == (CSV, "application/octet-stream")
    assert download["Content-Disposition"].startswith("attachment")


def test_a_secret_in_a_file_is_not_shown(desk):
    schema = record(pin=STRING | {"secret": True}, name=STRING)
    desk.tool("enrol", artifacts={"file": {"types": ["json"], "content_schema": schema}})
    content = b'{"pin": "hunter2", "name": "Quillon"}'
    action = desk.propose("enrol", {"file": upload(desk, content, "application/json")})

    page = desk.pages.get(f"/actions/{action.pk}/").content.decode()

    assert ("Quillon" in page, "hunter2" in page) == (True, False)
    assert desk.pages.get(f"/actions/{action.pk}/files/{hashlib.sha256(content).hexdigest()}/").status_code == 404


def test_the_largest_file_goes_from_upload_to_destination_and_a_larger_one_is_refused(scene):
    request = {"method": "PUT", "path": "/invoice", "body": "file"}
    tool = scene.tool("file", request=request, artifacts={"file": {"types": ["pdf"]}})
    content, headers = b"%PDF-".ljust(MAX_ARTIFACT, b"\xfe"), {"Content-Type": "application/pdf"}

    stored = scene.agent.call("POST", "/artifacts", content=content, headers=headers)

    assert stored["sha256"] == hashlib.sha256(content).hexdigest()
    assert scene.outcome(f"{tool}@1", {"file": stored["reference"]})["state"] == "succeeded"
    [received] = scene.destination.ledger
    assert (received.body == content, received.headers["Content-Type"]) == (True, "application/pdf")
    scene.agent.call("POST", "/artifacts", content=content + b".", headers=headers, expect=413)


@pytest.mark.parametrize(
    ("content", "media_type"), [(b'{"pin": "hunter2"}', "text/plain"), (b'[{"pin": "hunter2"}]', "application/json")]
)
def test_a_secret_is_not_shown_because_its_file_has_the_wrong_type_or_shape(desk, content, media_type):
    desk.tool("enrol", artifacts={"file": {"types": ["json"], "content_schema": record(pin={"secret": True})}})
    action = desk.propose("enrol", {"file": upload(desk, content, media_type)})

    page = desk.pages.get(f"/actions/{action.pk}/")

    assert (action.state, page.status_code, "hunter2" in page.text) == ("denied", 200, False)


def test_an_agents_files_have_a_quota_that_retention_frees(desk, settings):
    settings.LASTCALL_AGENT_FILES_MB = 1
    large = b"x" * 995_000
    for content in (large, b"a", large):
        upload(desk, content, "text/plain")

    with pytest.raises(TooLarge, match="1 MB"):
        upload(desk)
    upload(desk, by=agents.add("other", tools=["*"], by=OPERATOR))
    desk.wait(timedelta(days=2))
    retention.purge(timedelta(days=1))
    assert upload(desk)


def test_slack_offers_no_approval_of_a_file_that_it_cannot_show(desk):
    action = desk.propose("payroll", {"file": upload(desk)})
    assert not slack.may_be_approved(letters.write(Notice(topic="asked", action=action, digest=action.digest)))
