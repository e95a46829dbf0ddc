"""A network that loses replies."""

from tests.harness import Destination, drop, reply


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
