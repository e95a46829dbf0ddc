import json

import pytest
from django.utils.html import escape

from approvals.decisions import verdicts
from approvals.states import Branch
from catalog.masking import MASK, Marks, Secrets
from core.errors import Invalid
from core.wording import shortened
from tests.harness import eventually, reply
from tests.notices.post import publish, state
from tests.sagas.travel import bookable, get, on, until
from tests.sagas.travel import post as post_run

HIDDEN = {"type": "string", "secret": True}
PASSWORD, TOKEN = 'hunter2 "&/é', "tok_returned"
INPUT = {"properties": {"password": HIDDEN | {"minLength": 9}, "user": {"type": "string"}}}
OUTPUT = {"properties": {"token": HIDDEN}}
ARGUMENTS = {"password": PASSWORD, "user": "sam"}


def assert_clean(*texts):
    for text in texts:
        assert "hunter2" not in text
        assert TOKEN not in text


@pytest.mark.parametrize(
    ("schema", "value", "shown"),
    [
        ({"writeOnly": True}, {"b": 1}, MASK),
        ({"format": "password"}, "x", MASK),
        ({"x-secret": True}, 1234, MASK),
        ({"secret": False}, "x", "x"),
        ({"properties": {"secret": {"type": "string"}}}, {"secret": "x"}, {"secret": "x"}),
        ({"items": {"properties": {"b": HIDDEN}}}, [{"b": "x", "c": "x"}], [{"b": MASK, "c": "x"}]),
        ({"prefixItems": [{}, HIDDEN]}, ["x", "y", "z"], ["x", MASK, "z"]),
        ({"anyOf": [{"type": "null"}, {"$ref": "#/$defs/key"}]}, "x", MASK),
        ({"properties": {"b": {}}, "additionalProperties": HIDDEN}, {"b": "x", "c": "x"}, {"b": "x", "c": MASK}),
        ({"patternProperties": {"_key$": HIDDEN}}, {"a_key": "x", "b": "x"}, {"a_key": MASK, "b": "x"}),
        ({"properties": {"n": {"$ref": "#/properties/a"}, "k": HIDDEN}}, {"n": {"k": "x"}}, {"n": {"k": MASK}}),
        ({"$ref": "https://shop.example/pay#/$defs/key"}, "x", MASK),
        ({"$dynamicRef": "#/$defs/key"}, "x", MASK),
        ({"$ref": "#pin", "$defs": {"pin": HIDDEN | {"$anchor": "pin"}}}, "x", MASK),
        ({"$ref": "pin", "$defs": {"pin": HIDDEN | {"$id": "https://shop.example/pin"}}}, "x", MASK),
        ({"$id": "card", "$ref": "#/$defs/pin", "$defs": {"pin": HIDDEN}}, "x", MASK),
        ({"dependencies": {"b": {"properties": {"c": HIDDEN}}}}, {"b": 1, "c": "x"}, {"b": 1, "c": MASK}),
    ],
)
def test_a_marked_field_is_masked_wherever_the_schema_puts_it(schema, value, shown):
    root = {"$id": "https://shop.example/pay", "properties": {"a": schema}, "$defs": {"key": HIDDEN}}
    assert Marks(root).masked({"a": value}) == {"a": shown}


@pytest.mark.parametrize(
    "text", [PASSWORD, json.dumps(PASSWORD), "hunter2+%22%26%2F%C3%A9", shortened(f"no: {PASSWORD}!", 12)]
)
def test_a_secret_is_found_in_text_however_it_is_quoted(text):
    assert_clean(Secrets([PASSWORD]).text(text))


@pytest.fixture
def tool(office):
    request = {"method": "POST", "path": "/users/{password}"}
    summary = '"Set " + args.user + " to " + args.password'
    return publish("reset", input_schema=INPUT, output_schema=OUTPUT, summary=summary, request=request)


def pages_of(office, action):
    own = f"/actions/{action.pk}/"
    parts = [f"{own}whole/{part}/" for part in ("arguments", "proposed", "request", "reason", "result")]
    pages = [own, *parts, "/inbox/", "/actions/", "/desk/", *(f"/desk/{task.pk}/" for task in action.tasks.all())]
    return [office.dana.get(page).text for page in pages]


def test_no_page_and_no_notice_shows_a_secret(post, office, tool):
    post.add_email(), post.add_slack(), post.add_webhook()
    keeper = post.person("max", roles=["reviewer", "maintainer"])
    action = office.propose(ARGUMENTS, tool, reason=f"They asked for {PASSWORD}.")
    post.deliver()
    sent = [post.mail.take()[0].get_content(), *(request.body.decode() for request in post.web.ledger)]
    others = [f"/actions/{action.pk}/edit/", f"/catalog/samples/{tool}/"]
    assert len(sent) == 3
    assert all(f"Set sam to {MASK}" in text for text in sent)
    assert f"/users/{MASK}" in pages_of(office, action)[0]
    assert_clean(*sent, *pages_of(office, action), *(keeper.get(page).text for page in others))

    done = office.sent(Branch.SUCCESS, {"token": TOKEN, "echo": PASSWORD}, arguments=ARGUMENTS, tool=tool)
    assert_clean(*pages_of(office, done), *pages_of(office, office.sent(arguments=ARGUMENTS, tool=tool)))


def test_a_denial_does_not_quote_a_secret(office, tool):
    short = office.propose({"password": "hunter2"}, tool)
    office.agent.tools = []
    not_allowed = office.propose(ARGUMENTS, tool)
    assert "shorter than 9" in short.error["message"]
    assert_clean(json.dumps(short.error), *pages_of(office, short), *pages_of(office, not_allowed))


def test_an_agent_cannot_hide_a_field_by_copying_it_into_a_secret(office, tool):
    action = office.propose({"password": "someone-else", "user": "someone-else"}, tool)
    assert action.summary == f"Set someone-else to {MASK}"
    assert "someone-else" in office.dana.get(f"/actions/{action.pk}/whole/arguments/").text


@pytest.mark.parametrize(("typed", "sent"), [("", PASSWORD), ("a-new-password",) * 2, (PASSWORD,) * 2])
def test_the_edit_form_keeps_a_secret_unless_another_is_typed(office, tool, typed, sent):
    action = office.propose(ARGUMENTS, tool)
    page, form = f"/actions/{action.pk}/edit/", {"digest": action.digest, "arguments-0": typed, "arguments-1": "kim"}
    review = office.dana.post(page, form)
    assert_clean(review.text.replace(escape(typed), ""))  # what they typed stays in its box
    assert ("Password" in [change.label for change in review.context["review"]["changes"].shown]) == bool(typed)
    office.dana.post(page, form | {"confirm": review.context["review"]["fingerprint"]})
    assert (state(action), action.arguments) == ("ready", {"password": sent, "user": "kim"})
    assert_clean(*pages_of(office, action))


def test_a_mask_in_a_list_that_was_edited_is_refused_and_never_sent(office):
    tool = publish("many", input_schema={"properties": {"users": {"items": INPUT}}})
    action = office.propose({"users": [ARGUMENTS]}, tool)
    vote = verdicts.Vote(action.pk, "approve", action.digest, arguments={"users": [{"password": MASK, "user": "kim"}]})
    assert isinstance(verdicts.decide([(office.dana.user, vote)])[0], Invalid)
    assert state(action) == "pending"


def test_the_destination_and_the_agent_get_secrets_while_people_logs_and_the_audit_do_not(scene):
    scene.destination.always(reply(body={"token": TOKEN}))
    action = scene.agent.propose(scene.tool(input_schema=INPUT, output_schema=OUTPUT), ARGUMENTS)
    seen = scene.reviewer.get(action)
    scene.reviewer.approve(seen, arguments=seen["arguments"] | {"user": "kim"})
    assert scene.agent.wait(action)["result"] == {"token": TOKEN}
    assert scene.destination.effects[0].json == {"password": PASSWORD, "user": "kim"}
    kept = [scene.reviewer.get(action), scene.stack.rows("Event", subject=action["id"]), scene.stack.logs()]
    assert_clean(*map(json.dumps, kept))


@pytest.mark.only("embedded")
def test_replies_reads_and_compensations_are_masked_on_a_runs_pages(scene):
    scene.destination.always(reply(body={"id": TOKEN}), path="/flight")
    scene.destination.always(reply(body={"token": f"{TOKEN}_old"}), path="/look")
    scene.destination.always(reply(400, {"error": f"{PASSWORD} is weak", "token": f"{TOKEN}_3"}), path="/reset")
    scene.destination.always(reply(400, {"error": f"There is no {TOKEN}"}), path="/cancel_flight")
    flight = bookable(scene, "flight", output_schema={"properties": {"id": HIDDEN}})
    before = {"tool": scene.tool("look", undo="read_only", output_schema=OUTPUT)}
    reset = scene.tool("reset", input_schema=INPUT, output_schema=OUTPUT, before=before)
    run = post_run(scene, steps=[{"id": "a", "tool": flight}, {"id": "b", "tool": reset, "arguments": ARGUMENTS}])

    def stuck():
        if digest := get(scene, run)["digest"]:
            on(scene.reviewer, run, "decision", verdict="approve", digest=digest)
        return get(scene, run)["state"] == "stuck"

    eventually(stuck)
    pages = [f"/runs/{run['id']}/", *(f"/actions/{one['id']}/" for one in until(scene, run, "stuck")["actions"])]
    code = """
        from django.test import Client
        client = Client(headers={"Host": "localhost"})
        client.force_login(User.objects.get(username=name))
        [client.get(page).text for page in pages]
    """
    texts = scene.stack.evaluate(code, name=scene.reviewer.name, pages=pages)
    assert f"{MASK} is weak" in texts[0]
    assert_clean(*texts, json.dumps(scene.reviewer.call("GET", f"/runs/{run['id']}")))
