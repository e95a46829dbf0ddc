"""A reviewer who answers while the agent waits."""

import threading


class Reviewer:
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
                waiting = self._scene.actions(state="pending")
                for action in waiting if self.asked or len(waiting) >= once_waiting else ():
                    self.asked.append(action)
                    decide(action)

        self._thread = threading.Thread(target=work)
        self._thread.start()

    def approves(self, **fields):
        self.answers(lambda action: self._scene.reviewer.approve(action, **fields))

    def rejects(self, note, **fields):
        self.answers(lambda action: self._scene.reviewer.reject(action, note, **fields))
