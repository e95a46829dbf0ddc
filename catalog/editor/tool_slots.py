"""The tool editor's questions. Every key of a tool has a slot here."""

from collections.abc import Mapping
from dataclasses import replace

from catalog.editor.sheets import Sheet
from catalog.editor.slots import Choice, Section, Slot, When
from catalog.spec.shapes import Style

WRITES: When = {"undo": ("reversible", "compensable", "irreversible")}
UNDONE: When = {"undo": ("reversible", "compensable")}
PROBED: When = {"reconcile.probe.tool": None}
READ_FIRST: When = {"before.tool": None}
A_MAP = "An expression that gives a map. Left empty, it gets no arguments."

UNDO = (
    Choice("read_only", "It only reads", "It changes nothing, so it runs unattended."),
    Choice("reversible", "Yes, without a trace", "Another call restores what was there. It can run unattended."),
    Choice(
        "compensable", "Only made up for", "The world has seen it, like a charge and its refund. A person approves."
    ),
    Choice("irreversible", "No", "It can't be taken back. A person approves."),
)
REPEAT = (
    Choice("safe", "Yes", "Twice is the same as once. A call in doubt is sent again."),
    Choice("with_key", "Yes, with a key", "The destination ignores a second call that carries the same key."),
    Choice("unsafe", "No", "Twice would happen twice. A call in doubt is never simply sent again."),
)
RISK = (Choice("low", "Low"), Choice("medium", "Medium"), Choice("high", "High: always ask a person"))
METHODS = tuple(Choice(method, method) for method in ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"))

KEY = (
    Slot("key.header", "Header that carries the key", example="Such as Idempotency-Key"),
    Slot("key.argument", "Or the argument that does", example="Such as request_id"),
    Slot("key.kept_for", "How long the destination remembers a key", example="Such as 24h"),
)
OUTCOMES = (
    Slot("outcomes.success_when", "It succeeded when", "cel", "Left empty: any 2xx, or an MCP result with no error."),
    Slot("outcomes.refused_when", "It was refused, and nothing happened, when", "cel", example="status == 402"),
    Slot("outcomes.retry_when", "Nothing happened, and it is worth trying again, when", "cel"),
)
PENDING = (
    Slot("outcomes.pending_when", "It was accepted but isn't finished when", "cel", example="status == 202"),
    Slot("outcomes.pending_for", "Ask a person if it is still unfinished after"),
)
TIMING = (
    Slot("timeout", "Time allowed for a call", example="30s"),
    Slot("retry.max_attempts", "Most attempts", "number"),
    Slot("retry.first_delay", "First wait between attempts"),
    Slot("retry.max_delay", "Longest wait between attempts"),
)
ENCODING = Slot(
    "encoding",
    "Body encoding",
    "select",
    choices=(Choice("", "The default"), Choice("json", "JSON"), Choice("form", "Form")),
)
CLAUSE = (Slot("rule", "Rule", "cel"), Slot("message", "What to say when it is broken", "text"))
SENT_AS = (Slot("name", "Sent as"), Slot("value", "Argument"))

QUESTIONS = (
    Section("Can it be undone?", (Slot("undo", "", "radio", choices=UNDO, default="irreversible"),), is_numbered=True),
    Section(
        "Can it be repeated?",
        (Slot("repeat", "", "radio", choices=REPEAT, default="unsafe"),),
        is_numbered=True,
        when=WRITES,
    ),
    Section("The key", KEY, when=WRITES, is_folded=True, opens_when={"repeat": ("with_key",)}),
    Section(
        "Where is the point of no return?",
        (
            Slot("point_of_no_return.description", "In words, for the reviewer", "text"),
            Slot("point_of_no_return.after", "It is too late after", example="Such as 90d", when=UNDONE),
            Slot(
                "point_of_no_return.when",
                "It is too late when",
                "cel",
                example='probe.status == "shipped"',
                when=UNDONE,
            ),
        ),
        "When it stops being possible to take it back. For what can't be undone, that is the moment of sending.",
        is_numbered=True,
        when=WRITES,
    ),
    Section(
        "What compensates for it?",
        (
            Slot("compensation.tool", "The tool that does", "tool", "It may be this one, or one that a person runs."),
            Slot("compensation.arguments", "Its arguments", "cel", A_MAP, '{"charge_id": result.id}'),
            Slot(
                "compensation.unchanged_when",
                "Only if nobody has changed it since, which is when",
                "cel",
                "Here “now” is a fresh copy of the read that is taken beforehand.",
                when=READ_FIRST,
            ),
            Slot("compensation.review", "A person edits and approves the compensation before it runs", "flag"),
        ),
        is_numbered=True,
        when=UNDONE,
    ),
    Section(
        "If the reply is lost, how do we find out?",
        (
            Slot("reconcile.probe.tool", "A read that can show it", "tool", "With none, a person is asked at once."),
            Slot("reconcile.probe.arguments", "Its arguments", "cel", A_MAP, when=PROBED),
            Slot("reconcile.probe.more_when", "It has another page when", "cel", example="probe.has_more", when=PROBED),
            Slot(
                "reconcile.probe.next_page",
                "The arguments that ask for that page",
                "cel",
                "With these two, the rules below are asked of each page. It must be missing from all of them.",
                example='{"cursor": probe.next_cursor}',
                when=PROBED,
            ),
            Slot(
                "reconcile.applied_when",
                "It happened when",
                "cel",
                example="probe.items.exists(c, c.reference == action.key)",
                when=PROBED,
            ),
            Slot("reconcile.absent_when", "It didn't happen when", "cel", when=PROBED),
            Slot(
                "reconcile.settles_within",
                "A sent call lands and shows within",
                hint="Left empty, a probe that finds nothing proves nothing.",
                example="Such as 60s",
            ),
            Slot("reconcile.result", "What stands in for the lost reply", "cel", when=PROBED),
            Slot("reconcile.manual_when", "Always ask a person when", "cel"),
            Slot("reconcile.instructions", "Where that person should look", "text"),
            Slot("reconcile.deadline", "How long that person has"),
        ),
        is_numbered=True,
        when=WRITES,
    ),
)

APPROVAL = Section(
    "Who approves",
    (
        Slot(
            "approval.rules",
            "Rules",
            "list",
            "A rule can only add approval. What can't be undone needs a person anyway.",
            example="rule",
            columns=(
                Slot("when", "When", "cel", example="Always"),
                Slot("reviewers", "Group", example="Any reviewer"),
                Slot("quorum", "How many", "number"),
                Slot("message", "Why, for the reviewer", "text"),
            ),
        ),
        Slot("approval.expires_after", "A request expires after"),
        Slot("approval.remind_after", "Remind the reviewers after"),
        Slot("approval.escalate.after", "Escalate after"),
        Slot("approval.escalate.to", "Escalate to this group"),
        Slot("hold", "Hold it after approval, so that it can be cancelled, for", example="Such as 10m", when=WRITES),
    ),
    is_folded=True,
)
CONTEXT = Section(
    "What the reviewer sees",
    (
        Slot("summary", "Headline", "cel", example='"Refund " + money(args.cents, "USD")'),
        Slot("before.tool", "A read to take beforehand", "tool", "Rules can use it as “before”.", when=WRITES),
        Slot("before.arguments", "Its arguments", "cel", A_MAP, when={**WRITES, **READ_FIRST}),
        Slot(
            "before.watch", "Ask again if this changes", "cel", example="before.status", when={**WRITES, **READ_FIRST}
        ),
    ),
    is_folded=True,
)
CONTRACT = Section(
    "What must hold",
    (
        Slot("version", "Major version", "number", "Raise it for a breaking change. Agents can pin the one before."),
        Slot("meaning", "What its values mean", "text", "Such as units. Changing this declares a change of meaning."),
        Slot("preconditions", "Before it is sent", "list", example="precondition", columns=CLAUSE),
        Slot("postconditions", "Of its result", "list", example="postcondition", columns=CLAUSE),
        Slot("invariants", "Of every single result, even in a test run", "list", example="rule", columns=CLAUSE),
        Slot("identity", "Two requests are the same if this is", "cel", "Left empty: all the arguments.", when=WRITES),
        Slot("repeat_window", "A repeat is noticed for", when=WRITES),
    ),
    is_folded=True,
)
BELOW = (Choice("alert", "Send an alert"), Choice("ask", "Send an alert, and put it under approval"))
HEALTH = Section(
    "Health in production",
    (
        Slot("health.target", "Share of results that must meet the postconditions", "number", example="Such as 0.95"),
        Slot(
            "sampled",
            "Clauses that no rule can check",
            "list",
            "A share of the results is judged afterwards, by a person or by a read-only critic tool.",
            example="sampled clause",
            columns=(
                Slot("clause", "In words", "text", example="The reply is polite"),
                Slot("rate", "Share to judge", "number", example="Such as 0.1"),
                Slot("target", "Share that must pass", "number", example="0.9"),
                Slot("critic", "Critic tool", example="A person"),
                Slot("critic_arguments", "Its arguments", "cel", example="clause, arguments, result"),
                Slot("passes_when", "It passes when", "cel", example="critique.passed"),
            ),
        ),
        Slot("health.over", "How many of the latest results count", "number"),
        Slot("health.when_below", "When it falls below a target", "select", choices=BELOW, default="alert"),
    ),
    is_folded=True,
)
REPLIES = Section(
    "Replies and retries", (*OUTCOMES, *(replace(slot, when=WRITES) for slot in PENDING), *TIMING), is_folded=True
)
SCHEMAS = Section(
    "Schemas",
    (
        Slot("input_schema", "Arguments, as JSON Schema", "json"),
        Slot("output_schema", "Result, as JSON Schema", "json"),
        Slot("artifacts", "Arguments that are files, as JSON", "json", example='{"invoice": {"types": ["pdf"]}}'),
    ),
    is_folded=True,
)


def sheet(kinds: Mapping[str, str]) -> Sheet:
    """For a catalog whose services have these names and kinds."""
    http, mcp = ({"service": [name for name in kinds if kinds[name] == kind]} for kind in ("http", "mcp"))
    about = (
        Slot("description", "What it does", "text", "Agents and reviewers both read this."),
        Slot("service", "Service", "select", choices=tuple(Choice(name, name) for name in kinds)),
        Slot("risk", "Risk", "select", choices=RISK, default="medium"),
        Slot("request.method", "Method", "select", choices=METHODS, when=http),
        Slot("request.path", "Path", example="/orders/{order_id}/refunds", when=http),
        Slot("remote_name", "Its name on the MCP server", example="The same as here", when=mcp),
    )
    styles = (Slot("name", "Argument"), Slot("value", "Style", "select", choices=tuple(Choice(s, s) for s in Style)))
    over_http: tuple[Slot, ...] = (
        Slot("request.query", "In the query", "map", example="query parameter", columns=SENT_AS),
        Slot("request.headers", "In headers", "map", example="header", columns=SENT_AS),
        Slot("request.styles", "How lists and maps are spelt", "map", example="style", columns=styles),
        Slot("request.body", "The argument that is the whole body", example="All that aren't placed"),
        ENCODING,
        Slot("request.content_type", "Media type", example="application/json"),
        Slot("request.add", "Added to the arguments", "cel", example='{"reference": action.key}'),
    )
    fixed = Slot("fixed", "Arguments that are always the same, as JSON", "json", example='{"method": "delete"}')
    supplied = Slot(
        "from_service",
        "Arguments that the service gives",
        "names",
        "Its tenant or credentials, which agents neither see nor set. Take a name out to leave it to the agent.",
        example="Such as tenant_id, api_key",
    )
    slots = (supplied, *(replace(slot, when=http) for slot in over_http), fixed)
    call = Section("How it is called", slots, is_folded=True)
    return Sheet([Section("", about), *QUESTIONS, APPROVAL, CONTEXT, CONTRACT, HEALTH, REPLIES, call, SCHEMAS])
