"""Opens a release's database with today's code, and checks it. No worker runs, so nothing is sent."""

import json
import sys
from datetime import timedelta
from pathlib import Path

import django
import time_machine
from django.core.management import call_command
from django.test import Client

from tests.releases.keep import CREDENTIAL, PASSWORD

django.setup()

from approvals import pauses
from approvals.decisions import verdicts
from approvals.models import Action, Pause, Run, RunState, Verdict
from approvals.states import State
from catalog import credentials
from core import exactjson
from core.accounts import people, tokens
from core.accounts.models import OPERATOR
from core.errors import granted
from lastcall.api import shapes
from lastcall.ops import backups, copying
from lastcall.worker import claims


def everything_is_as_it_was(was):
    agent, client = tokens.holders([was["token"]])[was["token"]], Client(SERVER_NAME="localhost")
    for action in Action.objects.all():
        shown = json.loads(exactjson.dumps(shapes.of_action(action, seen_by=agent, site="")))
        assert was["actions"][action.pk].items() <= shown.items(), shown
    assert Action.objects.count() == len(was["actions"])
    assert dict(Run.objects.values_list("pk", "state")) == was["runs"]
    assert {action["state"] for action in was["actions"].values()} == set(State.values)
    assert set(was["runs"].values()) == set(RunState.values)
    assert '"price":1.10' in exactjson.dumps(Action.objects.earliest("pk").arguments)
    assert credentials.reveal(Action.objects.earliest("pk").service, "headers") == {"Authorization": CREDENTIAL}
    call_command("audit", "verify")

    assert client.post("/sign-in/", {"username": was["reviewer"], "password": PASSWORD}).status_code == 302
    pages = [*(f"/actions/{pk}/" for pk in was["actions"]), *(f"/runs/{pk}/" for pk in was["runs"]), "/desk/"]
    assert {client.get(page).status_code for page in pages} == {200}


def work_goes_on(was):
    reviewer = people.named(was["reviewer"])
    named = {action.arguments.get("id"): action for action in Action.objects.all()}
    vote = verdicts.Vote(named["pending"].pk, Verdict.APPROVE, named["pending"].digest)
    granted(verdicts.decide([(reviewer, vote)])[0])
    pauses.resume(Pause.Scope.TOOL, named["ready"].tool, by=OPERATOR)
    assert {call.action_id for call in claims.claim_round(100).calls} == {named["pending"].pk, named["ready"].pk}
    assert Action.objects.get(pk=named["running"].pk).state == State.UNKNOWN


if __name__ == "__main__":
    kept = Path(sys.argv[1])
    records = backups.read(kept / "backup.jsonl.gz")
    with copying.loaded(start := next(records), records):
        as_it_was = json.loads((kept / "as-it-was.json").read_text())
    with time_machine.travel(start.taken_at + timedelta(minutes=10)):
        everything_is_as_it_was(as_it_was)
        work_goes_on(as_it_was)
