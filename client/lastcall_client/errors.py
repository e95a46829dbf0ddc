"""The ways in which a call ends without a result."""

from typing import Any

from lastcall_client.records import Action, Run


class NothingHappened(Exception):
    """Raise it in a gated function to vouch that it had no effect. Any other exception leaves that in doubt."""


class LastcallError(Exception):
    def __str__(self) -> str:
        # Subclasses keep all that they were given in `args`, so that they survive pickling.
        return str(self.args[0])


class Unreachable(LastcallError):
    """Lastcall didn't answer, so the action may or may not have run. Only its `key` makes another try safe."""

    key: str | None = None


class ApiError(LastcallError):
    """Lastcall refused the request itself: a wrong token, say, or a key that was first used for something else."""

    def __init__(self, message: str, status: int, problem: dict[str, Any]) -> None:
        super().__init__(message, status, problem)
        self.status, self.problem = status, problem


class NotInCatalog(LastcallError):
    """The function did not run. A maintainer has to publish the draft at `url`."""

    def __init__(self, message: str, url: str) -> None:
        super().__init__(message, url)
        self.url = url


class ActionError(LastcallError):
    def __init__(self, action: Action) -> None:
        super().__init__(action)
        self.action = action

    def __str__(self) -> str:
        return f"{self.action.tool}: {self.action.message} {self.action.url}"


class Rejected(ActionError):
    """A reviewer said no."""

    @property
    def note(self) -> str:
        return str((self.action.error or {}).get("message", ""))

    @property
    def may_resubmit(self) -> bool:
        return bool((self.action.error or {}).get("may_resubmit"))


class Expired(ActionError):
    """Time ran out before it was sent."""


class Refused(ActionError):
    """It had no effect: the contract, the allow-list or the destination refused it, or it was called back."""


class Unknown(ActionError):
    """It may or may not have taken effect. Do not retry it."""


class Incomplete(ActionError):
    """It took effect, but only in part, or with a result that broke the contract, or it has been compensated for."""


class Pending(ActionError):
    """`wait` ran out. The action goes on, and the same key finds it again."""


class SagaError(LastcallError):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.run = run

    def __str__(self) -> str:
        return f"The saga is {self.run.state}. {self.run.message} {self.run.url}"


class Unwound(SagaError):
    """It did not commit, and what took effect was compensated for. `run.residue` lists what remains."""


class Stuck(SagaError):
    """It has neither committed nor unwound, and is in a person's hands."""


def error_for(action: Action) -> ActionError | None:
    match action.state:
        case _ if action.is_disputed:
            return Unknown(action)
        case "succeeded" if not action.error and action.effect != "compensated":
            return None
        case "succeeded" | "partial":
            return Incomplete(action)
        case "rejected":
            return Rejected(action)
        case "expired":
            return Expired(action)
        case "denied" | "failed" | "cancelled":
            return Refused(action)
        case "pending" | "ready" | "running":
            return Pending(action)
        case _:
            return Unknown(action)
