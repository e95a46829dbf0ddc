"""A reviewer who answers while the agent waits, and a network that loses replies."""

import threading

from tests.harness import Destination, drop, eventually, reply


def local_tool(scene, name="refund", **fields):
    return scene.tool(name, service=scene.service("laptop", kind="agent"), **fields)


def actions(scene, **query):
    """The scene's, oldest first."""
    return scene.agent.call("GET", "/actions", params=query)["actions"][::-1]


def pending(scene, count=1):
    return eventually(lambda: len(found := actions(scene, state="pending")) == count and found, what="a question")


class Desk:
    def __init__(self, scene):
        self._scene, self._closed, self._thread = scene, threading.Event(), None
        self.asked = []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._closed.set()
        if self._thread:
            self._thread.join()

    def answers(self, decide, *, once_waiting=1):
        """Call `decide(action)` for each question, starting when that many are waiting at once."""
        _ = self._scene.agent, self._scene.reviewer

        def work():
            while not self._closed.wait(0.02):
                waiting = actions(self._scene, state="pending")
                for action in waiting if self.asked or len(waiting) >= once_waiting else ():
                    self.asked.append(action)
                    decide(action)

        self._thread = threading.Thread(target=work)
        self._thread.start()

    def approves(self, **fields):
        self.answers(lambda action: self._scene.reviewer.approve(action, **fields))

    def rejects(self, note, **fields):
        self.answers(lambda action: self._scene.reviewer.reject(action, note, **fields))


class Relay(Destination):
    """Passes requests on to Lastcall."""

    def __init__(self, stack):
        super().__init__()
        self._stack = stack
        self.always(lambda request: self._pass_on(request))

    def lose_a_reply(self, path):
        self.script(lambda request: self._pass_on(request) and drop(applied=False), path=path)

    def _pass_on(self, request):
        headers = {
            name: request.headers[name]
            for name in ("Authorization", "Idempotency-Key", "Prefer")
            if name in request.headers
        }
        answer = self._stack.http.request(request.method, request.path, content=request.body, headers=headers)
        return reply(answer.status_code, answer.content)
