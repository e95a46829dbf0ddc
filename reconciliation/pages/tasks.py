"""The page on which a person says what really happened."""

from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from approvals import access
from approvals.models import Action, Task
from approvals.pages import deciding, details, live
from approvals.states import State
from catalog.changes import drafts
from catalog.forms.values import SchemaForm
from core.accounts import people
from core.accounts.models import User
from core.accounts.roles import visitor
from core.errors import Conflict, Invalid, NotFound, Refusal, granted
from core.wording import shortened
from reconciliation import probes, refusals, resolutions
from reconciliation.pages.questions import Question, asked_by


def task(request: HttpRequest, task_id: str) -> HttpResponse:
    found = access.tasks(visitor(request)).select_related("owner").filter(pk=task_id).first()
    if found is None:
        raise NotFound("There is no such task.")
    if found.kind in Task.OF_A_RUN and found.run_id and "owner" not in request.POST:
        return redirect("run", found.run_id)
    return _Page(request, found.action_id or "", found).respond()


def unknown(request: HttpRequest, action_id: str) -> HttpResponse:
    """An unknown action that has no task yet, because its probe may still settle it. A person needn't wait."""
    if request.method == "GET" and not live.is_poll(request):
        detail = details.of(visitor(request), action_id)
        if detail.open_tasks:
            return redirect("task", detail.open_tasks[0].pk)
        if detail.action.state != State.UNKNOWN:
            return redirect("action", action_id)
    return _Page(request, action_id, None).respond()


@dataclass
class _Page:
    request: HttpRequest
    action_id: str
    task: Task | None

    @property
    def question(self) -> Question | None:
        return asked_by(self.task) if self.action_id else None

    def respond(self) -> HttpResponse:
        user, refused = visitor(self.request), None
        if self.request.method == "POST":
            try:
                if "refusal" in self.request.POST:
                    return self._draft_refusal(user)
                return self._submit(access.reviewer(user))
            except (Conflict, Invalid, NotFound) as refusal:
                refused = refusal
        return live.page(
            self.request,
            "desk/task.html",
            lambda: self._context(user, refused),
            watching=(details.progress(user, self.action_id), self.task and (self.task.owner_id, self.task.closed_at)),
            status=refused.status if refused else 200,
        )

    def _context(self, user: User, refused: Refusal | None) -> dict[str, Any]:
        context: dict[str, Any] = {
            "task": self.task,
            "refused": refused,
            "note": self.request.POST.get("note", ""),
            "is_open": self.task and not self.task.closed_at,
            "reviewers": User.objects.reviewers().order_by("username"),
        }
        if self.action_id:
            detail = context["detail"] = details.of(user, self.action_id)
            context["refusal_rule"] = user.is_maintainer and refusals.suggested(detail.unmasked)
            if not self.task:
                context["is_open"] = detail.action.state == State.UNKNOWN
            if question := self.question:
                answers, result = question.open_to(detail.action), self._result_form(detail.action)
                context |= {"question": question, "answers": answers, "result": result}
        return context

    def _result_form(self, action: Action) -> SchemaForm | None:
        if self.question and self.question.takes_result(action):
            return SchemaForm(action.spec.output_schema, name="result", data=self.request.POST or None)
        return None

    def _submit(self, user: User) -> HttpResponse:
        given = self.request.POST
        if self.task and "owner" in given:
            owner = people.named(given["owner"].replace("\x00", ""))
            resolutions.reassign(self.task.pk, owner, by=user)
            messages.success(self.request, f"{owner.name} now owns this task.")
        elif "probe" in given:
            if not probes.probe_now([self.action_id], by=user):
                raise Conflict("There is nothing to probe: this is no longer unknown, or its tool has no probe.")
            messages.success(self.request, "Probing. The answer will appear on this page.")
        else:
            self._answer(user, details.of(user, self.action_id).action)
            return redirect("desk")
        return redirect(self.request.path)

    def _draft_refusal(self, user: User) -> HttpResponse:
        tool = details.of(user, self.action_id).action.tool
        drafts.add_refusal(tool, self.request.POST["refusal"], by=user)
        messages.success(self.request, "The rule is in the draft. Once published, it applies to new actions.")
        return redirect("tool-edit", tool)

    def _answer(self, user: User, action: Action) -> None:
        given = self.request.POST
        answers = self.question.answers if self.question else ()
        answer = next((answer for answer in answers if answer.name == given.get("answer")), None)
        if answer is None:
            raise Invalid("Choose one of the answers.")
        form = self._result_form(action)
        if form and not form.is_valid():
            raise Invalid("The result isn't as the tool describes it. Correct it, or leave it all blank.")
        resolution = resolutions.Resolution(
            action.pk,
            answer.finding,
            deciding.note_in(self.request),
            form.value if form else None,
            answer.send_again,
            self.task.pk if self.task else "",
            None if self.task else given.get("attempt", ""),
        )
        granted(resolutions.resolve([(user, resolution)])[0])
        messages.success(self.request, f"{answer.label}. {shortened(action.summary, 120)}")
