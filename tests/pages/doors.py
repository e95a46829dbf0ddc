"""Every page and API call, with who may use it. Three walks read this: of roles, of agents' text, and in a browser."""

from dataclasses import dataclass, field

STRANGER, AGENT, DEACTIVATED = "stranger", "agent", "deactivated"
REVIEWER, MAINTAINER, ADMIN = {"reviewer"}, {"maintainer"}, {"admin"}
TEAM = REVIEWER | MAINTAINER | ADMIN
ANYONE = TEAM | {STRANGER, AGENT, DEACTIVATED}
NOBODY = set()  # the method answers 405


@dataclass(frozen=True)
class Page:
    get: set
    post: set | None = None  # None if a POST is only a way of looking, and so must write nothing
    # For a parameter of the route: which of `Site.samples` to try, if not the one of the same name.
    samples: dict = field(default_factory=dict)
    query: str = ""
    form: dict = field(default_factory=dict)  # what to POST, if an empty form would not get as far as asking who it is
    get_writes: bool = False


ACTIONS = {"action_id": ["action_id", "done", "unknown", "rejected", "denied", "filed"]}
OF_SERVICE = {"name": ["service"]}

PAGES = {
    "": Page(TEAM),
    "counts/": Page(TEAM),
    "sign-in/": Page(ANYONE, ANYONE),
    "sign-in/code/": Page(ANYONE, ANYONE),
    "sign-in/sso/": Page(ANYONE, NOBODY),
    "sign-in/sso/callback/": Page(ANYONE, NOBODY),
    "sign-out/": Page(NOBODY, TEAM),
    "link/<str:secret>/": Page(ANYONE, ANYONE),
    "slack/": Page(NOBODY, ANYONE),  # its signature stands in for a session
    "account/": Page(TEAM, TEAM, form={"do": "revoke"}),
    "account/two-step/": Page(TEAM, TEAM),
    "people/": Page(ADMIN),
    "people/invite/": Page(ADMIN, ADMIN),
    "people/<int:user_id>/": Page(ADMIN, ADMIN),
    "audit/": Page(ADMIN),
    "audit/export/": Page(ADMIN, ADMIN, get_writes=True),
    "notices/": Page(ADMIN),
    "notices/act/": Page(NOBODY, ADMIN),
    "notices/new/<slug:kind>/": Page(ADMIN, ADMIN),
    "notices/<int:channel_id>/": Page(ADMIN, ADMIN),
    "inbox/": Page(TEAM, REVIEWER),
    "inbox/bulk/": Page(REVIEWER, REVIEWER),
    "inbox/claim/<slug:subject>/": Page(NOBODY, REVIEWER, {"subject": ["action_id"]}),
    "inbox/runs/<slug:run_id>/": Page(TEAM, REVIEWER, {"run_id": ["plan", "conversation"]}),
    "inbox/<slug:action_id>/": Page(TEAM, REVIEWER),
    "inbox/<slug:action_id>/edit/": Page(REVIEWER, REVIEWER),
    "actions/": Page(TEAM),
    "actions/tool-names/": Page(TEAM),
    "actions/<slug:action_id>/": Page(TEAM, REVIEWER, ACTIONS),
    "actions/<slug:action_id>/edit/": Page(REVIEWER, REVIEWER),
    "actions/<slug:action_id>/undo/": Page(TEAM, REVIEWER, {"action_id": ["done"]}),
    "actions/<slug:action_id>/files/<slug:sha256>/": Page(TEAM, samples={"action_id": ["filed"]}),
    "actions/<slug:action_id>/whole/<slug:part>/": Page(TEAM),
    "desk/": Page(TEAM, REVIEWER),
    "desk/<slug:task_id>/": Page(TEAM, REVIEWER),
    "desk/unknown/<slug:action_id>/": Page(TEAM, REVIEWER, {"action_id": ["probed"]}),
    "runs/": Page(TEAM),
    "runs/<slug:run_id>/": Page(TEAM, REVIEWER, {"run_id": ["run_id", "stuck", "conversation"]}),
    "runs/<slug:run_id>/undo/": Page(TEAM, REVIEWER),
    "contracts/": Page(TEAM),
    "contracts/violations/<slug:violation_id>/": Page(TEAM, samples={"violation_id": ["violation_id", "not_allowed"]}),
    "contracts/violations/<slug:violation_id>/input/": Page(TEAM),
    "contracts/samples/": Page(TEAM, REVIEWER),
    "contracts/health/<str:name>/": Page(TEAM, samples={"name": ["watched"]}),
    "contracts/drops/<slug:drop_id>/": Page(NOBODY, MAINTAINER),
    "contracts/agents/<str:name>/": Page(TEAM, ADMIN, {"name": ["bounded"]}),
    "agents/": Page(TEAM),
    "agents/new/": Page(ADMIN, ADMIN),
    "agents/matches/": Page(TEAM),
    "agents/named/<name>/": Page(TEAM, ADMIN, {"name": ["bounded"]}),
    "docs/api/": Page(ANYONE),
    "overview/": Page(TEAM),
    "standing/": Page(TEAM),
    "standing/ending/": Page(TEAM, query="tool=refund"),
    "standing/like/<slug:action_id>/": Page(REVIEWER, REVIEWER),
    "standing/<slug:standing_id>/": Page(TEAM, TEAM),
    "catalog/": Page(TEAM),
    "catalog/boundary/": Page(TEAM),
    "catalog/pauses/": Page(TEAM, TEAM),
    "catalog/pauses/panel/": Page(TEAM, query="tool=refund"),
    "catalog/samples/<str:name>/": Page(MAINTAINER),
    "catalog/import/": Page(MAINTAINER, MAINTAINER),
    "catalog/suggestions/": Page(MAINTAINER, MAINTAINER),
    "catalog/publish/": Page(MAINTAINER, MAINTAINER),
    "catalog/policy/": Page(NOBODY, ADMIN),
    "catalog/new-tool/": Page(MAINTAINER, MAINTAINER),
    "catalog/tools/<name>/": Page(TEAM, MAINTAINER),
    "catalog/tools/<name>/edit/": Page(MAINTAINER, MAINTAINER),
    "catalog/tools/<name>/check/": Page(NOBODY, MAINTAINER),
    "catalog/tools/<name>/versions/<int:number>/": Page(TEAM, MAINTAINER),
    "catalog/tools/<name>/replay/": Page(MAINTAINER),
    "catalog/tools/<name>/majors/": Page(TEAM),
    "catalog/tools/<name>/tests/": Page(TEAM, MAINTAINER),
    "catalog/tools/<name>/tests/panel/": Page(TEAM),
    "catalog/tools/<name>/tests/new-case/": Page(MAINTAINER, MAINTAINER),
    "catalog/tools/<name>/tests/cases/<int:number>/": Page(MAINTAINER, MAINTAINER),
    "catalog/test-runs/<slug:trial_id>/": Page(TEAM, MAINTAINER),
    "catalog/cases/from-action/<slug:action_id>/": Page(NOBODY, MAINTAINER),
    "catalog/cases/from-violation/<slug:violation_id>/": Page(NOBODY, MAINTAINER),
    "catalog/new-service/": Page(MAINTAINER, MAINTAINER),
    "catalog/check/": Page(NOBODY, MAINTAINER),
    "catalog/services/": Page(TEAM),
    "catalog/services/<name>/": Page(TEAM, MAINTAINER, OF_SERVICE),
    "catalog/services/<name>/edit/": Page(MAINTAINER, MAINTAINER, OF_SERVICE),
    "catalog/services/<name>/change/": Page(MAINTAINER, MAINTAINER, OF_SERVICE),
}

OWNER = {AGENT}  # the agent whose action or run it is
DECISION, NOTE = {"verdict": "approve", "digest": "stale"}, {"note": "I looked."}

# Who may make each call, and a body that is well formed.
CALLS = {
    "POST /actions": (OWNER, {"tool": "{tool}"}),
    "GET /actions": (OWNER | TEAM, None),
    "GET /actions/{id}": (OWNER | TEAM, None),
    "POST /actions/{id}/decision": (REVIEWER, DECISION),
    "POST /actions/{id}/cancel": (OWNER | REVIEWER, None),
    "POST /actions/{id}/claim": (OWNER, None),
    "POST /actions/{id}/report": (OWNER, {"outcome": "failed"}),
    "POST /actions/{id}/resolution": (REVIEWER, NOTE | {"finding": "applied"}),
    "GET /actions/{id}/undo": (TEAM, None),
    "POST /actions/{id}/undo": (REVIEWER, {"digest": "stale"}),
    "GET /tools": (OWNER | TEAM, None),
    "POST /drafts": (OWNER, {"name": "{tool}"}),
    "POST /runs": (OWNER, {}),
    "GET /runs/{id}": (OWNER | TEAM, None),
    "GET /runs/{id}/memory": (OWNER | TEAM, None),
    "POST /runs/{id}/memory": (OWNER, {"memory": {}}),
    "GET /contracts": (OWNER | TEAM, None),
    "POST /artifacts": (OWNER, {"any": "bytes"}),
    "POST /runs/{id}/commit": (OWNER, None),
    "POST /runs/{id}/abort": (OWNER, None),
    "POST /runs/{id}/decision": (REVIEWER, DECISION),
    "POST /runs/{id}/resolution": (REVIEWER, NOTE | {"answer": "keep"}),
    "GET /runs/{id}/undo": (TEAM, None),
    "POST /runs/{id}/undo": (REVIEWER, {"digest": "stale"}),
}
