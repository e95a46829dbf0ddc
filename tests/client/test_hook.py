"""The Claude Code hook."""

import pytest

from tests.client.claude_code import Hooks
from tests.harness import endless

pytestmark = pytest.mark.only("embedded")


@pytest.fixture
def hooks(scene, tmp_path):
    scene.local_tool("Bash")
    return Hooks(scene, tmp_path)


def test_an_edit_replaces_the_input_and_a_failure_is_in_doubt(scene, hooks, reviewer):
    edited = {"command": "rm -r café/tmp"}
    reviewer.approves(arguments=edited)

    before = hooks.said("PreToolUse")
    after = hooks.said("PostToolUseFailure", tool_input=edited, error="Exit code 1")

    assert (before["permissionDecision"], before["updatedInput"]) == ("allow", edited)
    assert "Do not retry" in after["additionalContext"]
    assert [action["state"] for action in scene.actions()] == ["unknown"]


def test_a_rejection_denies_with_the_note(hooks, reviewer):
    reviewer.rejects("Not that folder.")

    said = hooks.said("PreToolUse")

    assert (said["permissionDecision"], "Not that folder." in said["permissionDecisionReason"]) == ("deny", True)


def test_a_call_that_nobody_decides_is_stopped_and_cannot_be_approved_later(scene, hooks):
    hooks.command += " --wait 0.1"

    assert hooks.said("PreToolUse")["permissionDecision"] == "deny"
    assert [action["state"] for action in scene.actions()] == ["expired"]


@pytest.mark.parametrize(("trouble", "words"), [("down", "can't be reached"), ("dripping", "in time")])
def test_it_blocks_when_lastcall_does_not_answer(scene, hooks, trouble, words):
    hooks.env["LASTCALL_URL"] = scene.destination.url
    hooks.command += " --retry-for 0" if trouble == "down" else " --wait 0.1 --retry-for 0.1"
    scene.destination.always(endless(drip=0.05))
    if trouble == "down":
        scene.destination.go_down()

    done = hooks.run("PreToolUse")

    assert (done.returncode, done.stdout, words in done.stderr) == (2, "", True)


def test_it_blocks_on_whatever_else_goes_wrong(hooks):
    unlisted = hooks.run("PreToolUse", tool_name="Write")
    del hooks.env["LASTCALL_TOKEN"]
    unset = hooks.run("PreToolUse")

    assert (unlisted.returncode, "Publish its draft" in unlisted.stderr) == (2, True)
    assert (unset.returncode, "LASTCALL_TOKEN" in unset.stderr) == (2, True)
