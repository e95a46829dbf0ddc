"""The command and the page."""

import base64
import io
import json
import os

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from catalog import credentials, documents
from catalog.models import Draft, Service
from core.accounts import people
from core.accounts.models import OPERATOR
from tests.importers.specs import api, call, encoded, fields, imported, parameter, publish_drafts, tool

pytestmark = pytest.mark.django_db

PAGE = "/catalog/import/"
LABEL = tool("label", fields(action={"enum": ["add", "remove"]}))
TOOLS = [tool("refund") | {"description": "<script>alert(1)</script>"}, LABEL, {"name": "\x1b[2Jodd", "parameters": 7}]


@pytest.fixture
def run(tmp_path):
    def run(*options):
        (file := tmp_path / "tools.json").write_bytes(encoded(TOOLS))
        call_command("catalog", "import", file, "--service", "shop", *options, stdout=(out := io.StringIO()))
        return out.getvalue()

    return run


@pytest.fixture
def maintainer(client):
    client.force_login(people.add("mo", roles=["maintainer"], by=OPERATOR))
    return client


def names():
    return sorted(Draft.objects.values_list("tool__name", flat=True))


def test_a_dry_run_previews_and_prints_no_control_character(run):
    printed = run("--dry-run")
    assert "Would draft 2 tools" in printed
    assert "--split label" in printed
    assert "skipped \\x1b[2Jodd: Its input schema must be a map." in printed
    assert not Service.objects.exists()


def test_the_command_chooses_splits_and_accounts_for_every_tool(run):
    with pytest.raises(CommandError, match="matches lable"):
        run("--only", "lable")
    with pytest.raises(CommandError, match="can be split"):
        run("--split", "refund")
    report = json.loads(run("--only", "lab*", "--split", "label", "--json"))
    assert [each["name"] for each in report["drafted"]] == names() == ["label_add", "label_remove"]
    assert [each["name"] for each in report["skipped"]] == ["\x1b[2Jodd", "refund"]


def test_only_a_maintainer_imports(client):
    client.force_login(people.add("rae", roles=["reviewer"], by=OPERATOR))
    assert client.get(PAGE).status_code == client.post(PAGE, {"service": "shop", "text": "[]"}).status_code == 403


def test_a_preview_changes_nothing_and_then_the_chosen_tools_are_drafted(maintainer):
    preview = maintainer.post(PAGE, {"service": "shop", "file": SimpleUploadedFile("tools.json", encoded(TOOLS))})
    assert "&lt;script&gt;" in preview.text
    assert "Its input schema must be a map." in preview.text
    form = {"service": "shop", "carried": preview.context["carried"]}
    assert "Choose at least one" in maintainer.post(PAGE, form).text
    assert not Service.objects.exists()
    done = maintainer.post(PAGE, form | {"tool": "label", "split": "label"})
    assert (done.url, names()) == ("/catalog/?service=shop&status=draft", ["label_add", "label_remove"])


def test_credentials_typed_beside_the_preview_go_to_the_new_service(maintainer):
    text = json.dumps(api({"/a": {"get": call("a", parameter("X-Tenant-Id", "header"))}}))
    carried = maintainer.post(PAGE, {"service": "shop", "text": text}).context["carried"]
    maintainer.post(
        PAGE, {"service": "shop", "carried": carried, "tool": "a", "credential.headers.X-Tenant-Id": "t-42"}
    )
    service = Service.objects.get()
    assert credentials.reveal(service, "headers") == {"X-Tenant-Id": "t-42"}
    assert "t-42" not in json.dumps([service.source, service.secrets])


@pytest.mark.parametrize(
    ("form", "said"),
    [
        ({"text": '[{"name": oops}]'}, "line 1 column 11"),
        ({"text": "[oops]", "service": "my shop\0"}, "with no space"),
        ({"text": '[{"name": "oops"}]', "url": "ftp://shop.example"}, "starts with http"),
        ({"text": "oops", "carried": "!"}, "is empty"),
    ],
)
def test_a_refusal_says_why_and_keeps_what_was_pasted(maintainer, form, said):
    page = maintainer.post(f"{PAGE}?from=text", {"service": "shop"} | form)
    assert page.status_code == 422
    assert said in page.text
    assert "oops" in page.text


def test_a_tools_page_shows_what_changed_upstream_as_text(maintainer):
    imported([{"name": "refund", "description": "Refund."}])
    publish_drafts(refund={"description": "Ours."})
    imported([{"name": "refund", "description": "<b>Refund twice</b>"}])

    page = maintainer.get("/catalog/tools/refund/").text

    assert all(said in page for said in ("changed upstream", "Yours was kept", "&lt;b&gt;Refund twice"))


def test_the_largest_file_fits_in_the_request_that_drafts_it(maintainer, settings):
    noise = base64.b64encode(os.urandom(documents.MAX_BYTES * 3 // 4 - 99)).decode()  # which compresses badly
    file = SimpleUploadedFile("tools.json", encoded({"tools": [{"name": "refund"}], "noise": noise}))
    carried = maintainer.post(PAGE, {"service": "shop", "file": file}).context["carried"]

    maintainer.post(PAGE, {"service": "shop", "carried": carried, "tool": "refund"})

    assert (len(carried) < settings.LASTCALL_MAX_IMPORT, names()) == (True, ["refund"])
