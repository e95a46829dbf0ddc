"""One test's corner of a stack: a destination, a service for it, an agent and a reviewer, all under unique names."""

from functools import cached_property

from .destination import LOOKUP_PATH, Destination
from .polling import eventually
from .stack import unique


class Scene:
    def __init__(self, stack):
        self.stack = stack
        self.destination = Destination()
        self.name = unique("s")
        self._services = {self.name: {"name": self.name, "kind": "http", "url": self.destination.url}}
        self._tools = {}

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.destination.close()

    @cached_property
    def agent(self):
        """May call this scene's tools, and no others."""
        return self.stack.agent(tools=self.named("*"))

    @cached_property
    def reviewer(self):
        return self.stack.person()

    @property
    def catalog(self):
        return {"services": list(self._services.values()), "tools": list(self._tools.values())}

    def named(self, name):
        """The full name of one of this scene's tools or further services."""
        return f"{self.name}_{name}"

    def service(self, name=None, **fields):
        """Change the scene's service, or with `name` declare another. Returns its full name."""
        name = self.named(name) if name else self.name
        self._publish(self._services, self._services.get(name, {"name": name}) | fields)
        return name

    def tool(self, name="charge", **fields):
        """Publish a tool, by default `POST /<name>`, and return its full name. Again, it publishes a new version."""
        tool = {"name": self.named(name), "service": self.name} | fields
        if self._services.get(tool["service"], {}).get("kind") == "http":
            tool.setdefault(
                "request", {"method": "GET" if tool.get("undo") == "read_only" else "POST", "path": f"/{name}"}
            )
        self._publish(self._tools, tool)
        return tool["name"]

    def lookup_tool(self, name="lookup", **fields):
        """Publish a read of the destination's effects, for use as a probe."""
        return self.tool(name, undo="read_only", request={"method": "GET", "path": LOOKUP_PATH}, **fields)

    def local_tool(self, name="refund", **fields):
        """Publish a tool that the agent runs itself."""
        return self.tool(name, service=self.service("laptop", kind="agent"), **fields)

    def actions(self, **query):
        """The agent's, oldest first."""
        return self.agent.call("GET", "/actions", params=query)["actions"][::-1]

    def pending(self, count=1):
        """Wait until just so many actions are pending, and return them."""
        return eventually(lambda: len(found := self.actions(state="pending")) == count and found, what="a request")

    def approved(self, tool, arguments=None, **fields):
        """Propose and approve, without waiting for the outcome."""
        return self.reviewer.approve(self.agent.propose(tool, arguments, **fields))

    def outcome(self, tool, arguments=None, **fields):
        """Propose, approve if asked, and return the action once it is settled or unknown."""
        action = self.agent.propose(tool, arguments, **fields)
        if action["state"] == "pending":
            self.reviewer.approve(action)
        return self.agent.wait(action)

    def _publish(self, entries, entry):
        """An entry that Lastcall refuses is forgotten, so that it doesn't spoil the next."""
        before = dict(entries)
        entries[entry["name"]] = {key: value for key, value in entry.items() if value is not None}
        try:
            self.stack.apply(self.catalog)
        except AssertionError:
            entries.clear()
            entries.update(before)
            raise
