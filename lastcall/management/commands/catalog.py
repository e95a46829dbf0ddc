import io
import sys
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management import CommandError
from tqdm import tqdm

from approvals.evolution import replays
from catalog import documents
from catalog.changes import diffs, publishing
from catalog.changes.plans import Plan, Unsound
from catalog.contracts import subjects, trials
from catalog.contracts.subjects import Subject
from catalog.importers import drafting, previews, reports
from catalog.importers.targets import Target
from catalog.models import Suite, Trial
from core import exactjson
from core.accounts.models import OPERATOR
from core.wording import counted
from lastcall.management.base import Subcommands, listed, read
from reconciliation.trials import reports as verdicts
from reconciliation.trials import running


class Command(Subcommands):
    help = "Apply, test, export or import the catalog of tools."

    def add_verbs(self) -> None:
        apply = self.verb(self.apply)
        apply.add_argument("file", help="a YAML or JSON file, or - for standard input")
        apply.add_argument("--dry-run", action="store_true", help="show the diff and change nothing")
        apply.add_argument("--note", default="", help="why, for each new version's history")
        test = self.verb(self.test)
        test.add_argument("file", nargs="?", help="as for apply; without one, each tool's draft or published version")
        test.add_argument("--only", action="append", metavar="GLOB", help="test just these tools")
        test.add_argument("--junit", type=Path, metavar="FILE", help="also write the results as JUnit XML")
        self.verb(self.export)
        draft = self.verb(self.import_)
        draft.add_argument("file", nargs="?", help="a file, or - for standard input; without one, ask the MCP server")
        draft.add_argument("--service", required=True, metavar="NAME", help="created if it doesn't exist")
        place = draft.add_mutually_exclusive_group()
        place.add_argument("--url", default="", help="a new service's address, in place of the file's")
        place.add_argument("--command", default="", help="a new service's entry in LASTCALL_MCP_COMMANDS")
        draft.add_argument("--only", action="append", metavar="GLOB", help="draft just these tools")
        draft.add_argument("--split", action="append", metavar="GLOB", help="split these by the argument on offer")
        draft.add_argument("--dry-run", action="store_true", help="preview, and change nothing")
        draft.add_argument("--json", action="store_true", help="print {drafted, skipped}")

    def handle(self, *args: Any, **options: Any) -> None:
        # `apply` reads UTF-8, so an export must be UTF-8 whatever the locale.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        super().handle(*args, **options)

    def apply(self, file: str, dry_run: bool, note: str, **_: Any) -> None:
        """Publish the services and tools in a file. Those that it leaves out stay as they are."""
        try:
            plan = publishing.plan(documents.load(read(file)))
        except Unsound as unsound:
            for line in replays.report(unsound.plan) if dry_run and unsound.plan else ():
                self.stdout.write(line)
            raise
        report = [*diffs.of_plan(plan, detailed=dry_run), *(replays.report(plan) if dry_run else ())]
        if not dry_run:
            publishing.publish(plan, by=OPERATOR, note=note)
        self.stdout.write("\n".join(report) or "Nothing to change.")

    def test(self, file: str | None, only: list[str] | None, junit: Path | None, **_: Any) -> None:
        """Run the tools' cases, and rehearse their answers, on the sandboxes. It publishes nothing."""
        globs = listed(only)
        is_chosen = partial(matches, globs or ["*"])
        if file:
            plan = publishing.plan(documents.load(read(file)))
            names = plan.mentioned | {change.tool.name for change in plan.tools}
        else:
            names = set(Suite.objects.values_list("tool__name", flat=True))
            plan = trials.plan_of_drafts(list(filter(is_chosen, names)))
        chosen = subjects.with_cases(plan, set(filter(is_chosen, names)))
        if globs and not chosen:
            raise CommandError(f"No tool that has cases matches {', '.join(globs)}.")
        write_junit(junit, [])  # so that a bad path is found before any call, and no old result is left standing
        finished = []
        for subject in chosen:
            finished.append(run_with_a_bar(subject, plan))
            self.stdout.write("\n".join(verdicts.lines(finished[-1])))
        write_junit(junit, finished)
        if failed := [trial.tool for trial in finished if trial.state != Trial.State.PASSED]:
            raise CommandError(f"{len(failed)} of {len(finished)} didn't pass: {', '.join(failed)}.")
        self.stdout.write(f"{counted(len(finished), 'tool')} passed." if finished else "No tool has cases.")

    def export(self, **_: Any) -> None:
        """Write the catalog as YAML, without its stored credentials."""
        self.stdout.write(documents.dump(publishing.export()))

    def import_(self, file: str | None, service: str, url: str, command: str, dry_run: bool, **options: Any) -> None:
        """Draft tools from an MCP server or its list, an OpenAPI file, or function definitions."""
        target, only, split = Target(service, url, command), listed(options["only"]), listed(options["split"])
        preview = previews.preview(
            read(file) if file else target.live_tools(),
            target,
            is_chosen=partial(matches, only or ["*"]),
            is_split=partial(matches, split),
        )
        if only and not preview.entries:
            raise CommandError(f"No tool that can be imported matches {', '.join(only)}. --dry-run lists the names.")
        if split and not any(entry.operation.part for entry in preview.entries):
            raise CommandError(f"No tool that can be split matches {', '.join(split)}. --dry-run says which can.")
        if not dry_run:
            drafting.draft(preview, by=OPERATOR)
        remarks = reports.remarks(preview, is_done=not dry_run)
        if options["json"]:
            self.stdout.write(exactjson.dumps(reports.as_json(preview), indent=2))
            self.stderr.write(reports.printable(remarks), style_func=str)
        else:
            self.stdout.write(reports.printable([*reports.lines(preview), *remarks]))


def matches(globs: list[str], name: str) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)


def run_with_a_bar(subject: Subject, plan: Plan) -> Trial:
    # A log that isn't a terminal gets a line now and then.
    pace = 0.1 if sys.stderr.isatty() else 10
    with tqdm(desc=subject.name, unit="step", leave=False, mininterval=pace) as bar:

        def show(trial: Trial) -> None:
            bar.total = trial.total
            bar.update(trial.done - bar.n)

        return running.run(trials.begin(subject, by=OPERATOR), plan, pulse=show)


def write_junit(file: Path | None, finished: list[Trial]) -> None:
    try:
        if file:
            file.write_bytes(verdicts.junit(finished))
    except OSError as error:
        raise CommandError(f"{file} can't be written: {error.strerror}.") from None
