import io

import pytest
from django.core.management import CommandError, call_command

from catalog.models import Draft, Service
from tests.conftest import installed
from tests.harness import binaries, reply
from tests.importers.specs import publish_drafts

pytestmark = pytest.mark.django_db


def ask(*options):
    call_command("catalog", "import", "--service", "files", *options, stdout=io.StringIO())


def test_the_reference_filesystem_server_is_imported_gated_and_run(settings, tmp_path, desk):
    with installed():
        settings.LASTCALL_MCP_COMMANDS = {"files": [*binaries.node_program("mcp-server-filesystem"), str(tmp_path)]}
    note = tmp_path / "note.txt"
    ask("--command", "files")
    assert Draft.objects.get(tool__name="read_text_file").suggestions[0]["changes"] == {"undo": "read_only"}
    publish_drafts(confirmed=True)

    action = desk.propose("write_file", {"path": str(note), "content": "Hello"})
    assert (action.state, note.exists()) == ("pending", False)
    assert desk.after_work(desk.approve(action)).state == "succeeded"
    assert note.read_text() == "Hello"


def test_a_server_that_cannot_be_asked_leaves_no_service_behind(destination):
    destination.always(reply(401))
    with pytest.raises(CommandError, match="401"):
        ask("--url", f"{destination.url}/mcp")
    with pytest.raises(CommandError, match="Give a file"):
        ask()
    assert not Service.objects.exists()
