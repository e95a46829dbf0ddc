"""An office with something on every page. Wherever an agent or a destination can write, it has written `HOSTILE`."""

import re
import uuid
from datetime import timedelta
from itertools import product

from django.urls import URLResolver, get_resolver
from django.utils import timezone

from approvals.artifacts import uploads
from approvals.decisions import claims
from approvals.intake.proposals import Proposal, propose
from approvals.invariants import setting
from approvals.models import Channel, Drop, Standing
from approvals.notices import setup
from approvals.states import Branch
from catalog.contracts import trials
from core.accounts import agents, links
from core.accounts.models import OPERATOR, Link
from reconciliation.trials import capture
from sagas import opening
from sagas.plans import PlannedStep
from tests.pages.agency import TOOLS
from tests.pages.doors import PAGES
from tests.pages.office import CATALOG, apply

MARKUP, REVERSAL = "<img src=x>", "\u202e"
HOSTILE = f"{MARKUP}{REVERSAL}{'W' * 40}"
PARAMETER = re.compile(r"<(?:\w+:)?(\w+)>")
WATCHED = """
  - name: reply
    service: shop
    request: {method: POST, path: /replies}
    postconditions: [{rule: has(result.id)}]
    sampled: [{clause: It is polite., rate: 1}]
    health: {target: 1}
  - {name: file, service: shop, request: {method: POST, path: /files}, artifacts: {file: {types: [txt]}}}
"""


def routes(patterns=None, prefix=""):
    for one in get_resolver().url_patterns if patterns is None else patterns:
        route = f"{prefix}{one.pattern}"
        yield from routes(one.url_patterns, route) if isinstance(one, URLResolver) else [route]


class Site:
    def __init__(self, agency, destination):
        self.office = office = agency.office
        catalog = (CATALOG + TOOLS + WATCHED).replace("http://127.0.0.1:9", destination.url)
        apply(catalog)
        self.everything = office.person("eve", "reviewer", "maintainer", "admin")

        def words(**more):
            arguments = {HOSTILE: HOSTILE, "n": uuid.uuid4().hex}
            return {"arguments": arguments, "reason": HOSTILE, "on_behalf_of": HOSTILE} | more

        def plan(*tools):
            steps = [PlannedStep(f"s{n}", tool, words()["arguments"]) for n, tool in enumerate(tools)]
            return opening.open_saga(office.agent, opening.Opening(uuid.uuid4().hex, steps, HOSTILE, HOSTILE))[0]

        def played(*tools, refusing=()):
            agency.decide(run := plan(*tools))
            return agency.work(run, refusing).pk

        pending, rejected, unknown = office.propose(**words()), office.propose(**words()), office.sent(**words())
        office.decide(rejected, "reject", note=HOSTILE)
        office.decide(office.propose(**words(tool="charge")), "approve")
        claims.claim([pending.pk], by=office.dana.user)
        channel = setup.save(Channel(kind="webhook"), by=OPERATOR, url=destination.url, signing_secret="whsec_c2VjcmV0")
        terms = {"tool": "refund", "owner": office.dana.user, "condition": "false", "most_actions": 5}
        standing = Standing.objects.create(**terms, expires_at=timezone.now() + timedelta(days=1))
        capture.from_action(pending, by=self.everything.user)
        trial = trials.start("refund", by=self.everything.user)
        missed = {"part": "Cases", "name": HOSTILE, "result": "failed", "why": HOSTILE}
        trials.end(trial, "failed", HOSTILE, by=OPERATOR, checks=[missed])
        office.sent(Branch.SUCCESS, {"id": HOSTILE}, **words(tool="reply"))
        broken = office.sent(Branch.SUCCESS, {HOSTILE: HOSTILE}, **words(tool="reply"))
        bounded = agents.add("bounded", tools=["reply"], by=OPERATOR)
        setting.change(bounded, {"budgets": [{"calls": 5}], "conditions": [{"rule": "true"}]}, by=OPERATOR)
        [refused] = propose([(bounded, Proposal("k", HOSTILE, words()["arguments"]))])
        file = uploads.upload(office.agent, HOSTILE.encode(), "text/plain")
        self.samples = {
            "filed": office.sent(Branch.SUCCESS, **words(tool="file", arguments={"file": file.reference})).pk,
            "sha256": file.sha256,
            "violation_id": broken.violations.get().pk,
            "not_allowed": refused.action.violations.get().pk,
            "drop_id": Drop.objects.get().pk,
            "watched": "reply",
            "bounded": "bounded",
            "trial_id": trial.pk,
            "action_id": pending.pk,
            "rejected": rejected.pk,
            "unknown": unknown.pk,
            "probed": office.sent(**words(tool="charge")).pk,
            "done": office.sent(Branch.SUCCESS, {"id": HOSTILE}, **words(tool="book")).pk,
            "denied": office.propose(**words(tool=HOSTILE)).pk,
            "part": "arguments",
            "task_id": unknown.tasks.get().pk,
            "conversation": [office.propose(**words(run=HOSTILE)) for _ in range(2)][-1].run_id,
            "plan": plan("book", "ship").pk,
            "run_id": played("book", "book"),
            "stuck": played("book", "ship", refusing=("ship", "cancel")),
            "standing_id": standing.pk,
            "name": "refund",
            "number": 1,
            "service": "shop",
            "user_id": office.dana.user.pk,
            "secret": links.make(Link.Purpose.SET_PASSWORD, office.dana.user, by=OPERATOR).split("/")[-2],
            "kind": "webhook",
            "channel_id": channel.pk,
        }

    def addresses(self, route):
        page, names = PAGES[route], PARAMETER.findall(route)
        choices = [page.samples.get(name, [name]) for name in names]
        if missing := {name for chosen in choices for name in chosen} - self.samples.keys():
            raise AssertionError(f"{route} needs a value for {min(missing)!r} in `samples`, in tests/pages/site.py.")
        path = "/" + PARAMETER.sub("{}", route) + (f"?{page.query}" if page.query else "")
        return [path.format(*map(self.samples.get, chosen)) for chosen in product(*choices)]

    def readable(self):
        return [address for route, page in PAGES.items() if page.get for address in self.addresses(route)]
