"""Finished test runs, for a terminal and for CI.

Control characters in a destination's words are spelled out: they could steer a terminal, and XML can't hold them.
"""

from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from catalog.models import Trial
from core.unseen import one_line
from reconciliation.trials.checks import CONTRACT, FAILED, PASSED, UNCHECKED, Check

WORDS = {PASSED: "passed", FAILED: "FAILED", UNCHECKED: "not checked"}
HALTED = "halted"
ELEMENTS = {FAILED: "failure", UNCHECKED: "skipped", HALTED: "error"}
COUNTS = {FAILED: "failures", UNCHECKED: "skipped", HALTED: "errors"}


def lines(trial: Trial) -> Iterator[str]:
    yield f"{trial.tool}: {trial.get_state_display().lower()}"
    for check in _checks(trial):
        yield one_line(f"  {WORDS.get(check.result, check.result):11}  {check.name}: {check.why}")


def junit(trials: Sequence[Trial]) -> bytes:
    root = ElementTree.Element("testsuites", name="lastcall")
    for trial in trials:
        assert trial.ended_at is not None
        found, seconds = _checks(trial), (trial.ended_at - trial.created_at).total_seconds()
        counts = {name: str(sum(check.result == result for check in found)) for result, name in COUNTS.items()}
        suite = ElementTree.SubElement(
            root, "testsuite", counts, name=trial.tool, tests=str(len(found)), time=f"{seconds:.3f}"
        )
        for check in found:
            place = f"{trial.tool}.{check.part.lower()}"
            case = ElementTree.SubElement(suite, "testcase", classname=place, name=one_line(check.name))
            if check.result in ELEMENTS:
                ElementTree.SubElement(case, ELEMENTS[check.result], message=one_line(check.why))
            else:
                ElementTree.SubElement(case, "system-out").text = one_line(check.why)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def _checks(trial: Trial) -> list[Check]:
    halted = [] if trial.has_verdict else [Check(CONTRACT, "The run", HALTED, trial.why)]
    return [*(Check(**check) for check in trial.checks), *halted]
