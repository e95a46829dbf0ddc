"""Services in the browser. A credential goes in and never comes out."""

import pytest

from catalog import credentials
from catalog.models import Service, ServiceDraft
from core import encryption
from tests.editor.studio import CENTS, SHOP, tool
from tests.harness import reply

SECRET = "sk_never_on_a_page"
BEARER = {"sign_in": "bearer", "auth.bearer": SECRET}
HEADER = {"headers[0].name": "X-Tenant", "headers[0].value": SECRET}


def bank():
    return Service.objects.get(name="bank")


def add(person, url="http://127.0.0.1:9", **fields):
    return person.open("new-service/").send({"name": "bank", "url": url} | fields)


def test_a_credential_is_stored_encrypted_kept_by_an_edit_and_never_shown(studio):
    refused = add(studio.bob, url="bank", **BEARER, **HEADER)
    saved = add(studio.bob, **BEARER, **HEADER)
    form = studio.bob.open("services/bank/edit/")
    form.send({"limits.concurrency": "3"})

    assert (refused.status, saved.status, bank().spec.limits.concurrency) == (422, 200, 3)
    assert credentials.reveal(bank(), "auth") == {"bearer": SECRET}
    assert SECRET not in refused.html + saved.html + form.html + str(Service.objects.values().get(name="bank"))


def test_stored_credentials_do_not_follow_a_change_of_address(studio):
    add(studio.bob, **BEARER)
    form = studio.bob.open("services/bank/edit/")

    assert "Give the value again" in form.send(url="http://127.0.0.1:10").text
    form.send(url="http://127.0.0.1:10", sign_in="")

    assert (bank().destination, bank().secrets) == ("http http://127.0.0.1:10", {})


def test_a_held_change_keeps_its_credential_encrypted_and_can_be_discarded(studio):
    review = studio.bob.open("services/shop/edit/").send(BEARER, url="http://127.0.0.1:10")

    assert "another address" in review.text
    assert SECRET not in review.html + ServiceDraft.objects.get().sealed
    review.send(do="discard")
    assert (ServiceDraft.objects.count(), Service.objects.get().spec.url) == (0, "http://127.0.0.1:9")


def test_a_held_change_whose_key_was_lost_can_still_be_discarded(studio):
    studio.bob.open("services/shop/edit/").send(BEARER, url="http://127.0.0.1:10")
    ServiceDraft.objects.update(sealed=encryption.cipher(["a lost key"]).encrypt(b"{}").decode())

    review = studio.bob.open("services/shop/change/")
    assert "a key that this server lacks" in review.text
    review.send(do="discard")
    assert not ServiceDraft.objects.exists()


def test_only_an_admin_can_send_an_operators_variable_somewhere_new(studio):
    variable = {"sign_in": "bearer", "auth.bearer": "LASTCALL_SECRET_BANK"}

    assert add(studio.bob, **variable).status == 403
    add(studio.ann, **variable)

    assert bank().source["auth"] == {"bearer": {"env": "LASTCALL_SECRET_BANK"}}
    assert studio.bob.open("services/bank/edit/").send({"limits.concurrency": "3"}).status == 200
    assert studio.bob.open("services/bank/edit/").send(url="http://127.0.0.1:10").status == 403


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"name": "shop"}, "already a service named shop"),
        ({"name": ""}, "Name: This must be filled in"),
        ({"name": "a b"}, "with no space"),
        ({"sign_in": "bearer"}, "Token: "),
        ({"sign_in": "oauth"}, "Token address: This must be filled in"),
        ({"limits.concurrency": "many"}, "valid integer"),
        (HEADER | {"headers[4].name": "X-Tenant", "headers[4].value": "b"}, "given twice"),
    ],
)
def test_a_service_that_cannot_work_is_refused(studio, fields, said):
    assert said in add(studio.bob, **fields).text
    assert list(Service.objects.values_list("destination", flat=True)) == ["http http://127.0.0.1:9"]


def test_two_edits_of_a_service_are_both_kept(studio):
    anns, bobs = studio.ann.open("services/shop/edit/"), studio.bob.open("services/shop/edit/")
    anns.send({"limits.concurrency": "3"})

    merged = bobs.send({"limits.per_second": "0.5"})
    merged.send()

    assert (merged.status, Service.objects.get().source["limits"]) == (409, {"concurrency": 3, "per_second": 0.5})


def test_testing_the_connection_reaches_the_destination_with_the_credential(studio, destination):
    page = add(studio.bob, url=destination.url, **BEARER).send()

    assert "Connected." in page.text
    [request] = destination.ledger
    assert (request.method, request.headers["authorization"]) == ("HEAD", f"Bearer {SECRET}")


def test_oauth_is_set_up_in_the_form_and_its_secret_does_not_follow_the_token_address(studio, destination):
    destination.always(reply(body={"access_token": "granted"}), path="/token")
    grant = {"token_url": f"{destination.url}/token", "client_id": "me", "client_secret": SECRET, "send_in": "body"}
    fields = {f"auth.oauth.{key}": value for key, value in grant.items()}

    page = add(studio.bob, url=destination.url, sign_in="oauth", **fields).send()
    form = studio.bob.open("services/bank/edit/")

    asked, knocked = destination.ledger
    assert (SECRET.encode() in asked.body, knocked.headers["authorization"]) == (True, "Bearer granted")
    assert SECRET not in page.html + form.html
    assert "Give the value again" in form.send({"auth.oauth.token_url": f"{destination.url}/other"}).text


def test_a_command_is_chosen_from_the_operators_list_and_keeps_its_credential(studio, settings):
    settings.LASTCALL_MCP_COMMANDS = {"ledger": ["ledger-server"]}
    fields = {"how": "command", "env[0].name": "BANK_TOKEN", "env[0].value": SECRET}

    assert "LASTCALL_MCP_COMMANDS" in add(studio.bob, name="odd", command="unlisted", **fields).send().text
    add(studio.bob, command="ledger", **fields)
    studio.bob.open("services/bank/edit/").send({"limits.concurrency": "3"})

    assert (bank().destination, bank().spec.limits.concurrency) == ("mcp command:ledger", 3)
    assert credentials.reveal(bank(), "env") == {"BANK_TOKEN": SECRET}


def test_the_values_for_tools_are_set_in_the_form_and_only_the_tenant_is_shown(studio):
    rows = {"tenant[0]": ("org", "42"), "tenant[1]": ("branch", '"7"'), "arguments[0]": ("api_key", SECRET)}
    rows["path[0]"] = ("/bot{token}", SECRET)
    add(
        studio.bob,
        **{f"{row}.{half}": text for row in rows for half, text in zip(("name", "value"), rows[row], strict=True)},
    )
    form = studio.bob.open("services/bank/edit/")
    form.send({"tenant[2].name": "region", "tenant[2].value": "north"})
    page = studio.bob.open("services/bank/")

    assert bank().spec.tenant == {"org": 42, "branch": "7", "region": "north"}
    assert credentials.reveal(bank(), "arguments") == {"api_key": SECRET}
    assert credentials.reveal(bank(), "path") == {"/bot{token}": SECRET}
    assert "region: north" in page.text
    assert SECRET not in form.html + page.html


def test_an_argument_is_given_back_to_the_agent_in_the_editor(studio):
    studio.apply(
        tool("pay", input_schema=CENTS, version=2, from_service=["memo"]), services=[SHOP | {"tenant": {"memo": "x"}}]
    )
    assert list(studio.spec().input_schema.document["properties"]) == ["cents"]
    shown = studio.bob.open("tools/pay/edit/").fields
    assert (shown["from_service"], "memo" in shown["sample"]) == ("memo", False)

    studio.bob.edit({"from_service": "", "version": "3"})
    assert "The agent chooses memo" in studio.bob.open("publish/?tool=pay").text
    studio.bob.publish()

    assert studio.spec().input_schema.document == CENTS
