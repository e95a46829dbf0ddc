"""What the manual points at exists, and what exists is in the manual."""

import re
from argparse import _SubParsersAction

import pytest
from django.core.management import get_commands, load_command_class

from tests.harness.stack import CHECKOUT
from tests.snippets import PAGES

PACKAGES = ("lastcall", "sagas", "reconciliation", "approvals", "catalog", "core")


def prose(page):
    return re.sub(r"^```.*?^```$", "", (CHECKOUT / page).read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), flags=re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_and_paths_lead_somewhere(page):
    def resolves(path, anchor):
        target = (CHECKOUT / page).parent / path if path else CHECKOUT / page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    folders = "|".join((*PACKAGES, "benchmarks", "docs", "templates", "tests"))
    # What a benchmark writes is not in a fresh clone.
    paths = re.findall(rf"`(?!benchmarks/out/)((?:{folders})/[\w/]*\.\w+)`", prose(page))

    assert [link for link in links if not resolves(*link)] == []
    assert [path for path in paths if not any((root / path).exists() for root in (CHECKOUT, CHECKOUT / "tests"))] == []


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if page.startswith("docs/") and f"]({page}) |" not in prose("README.md")] == []


def usages(name, parser):
    yield name, [option for action in parser._actions for option in action.option_strings]
    for action in parser._actions:
        for verb, inner in action.choices.items() if isinstance(action, _SubParsersAction) else ():
            yield from usages(f"{name} {verb}", inner)


def test_every_command_and_option_is_in_the_reference():
    def parser(name):
        return load_command_class(get_commands()[name], name).create_parser("lastcall", name)

    djangos = {"--skip-checks", *dict(usages("flush", parser("flush")))["flush"]}
    commands = [
        usage for name, app in get_commands().items() if app == "lastcall" for usage in usages(name, parser(name))
    ]
    rows = [line for line in prose("docs/cli.md").splitlines() if line.startswith("| `")]

    def is_documented(command, options):
        about = " ".join(row for row in rows if re.search(rf"`(lastcall )?{command}\b", row))
        return about and all(option in about for option in set(options) - djangos)

    assert len(commands) > 30
    assert [command for command, options in commands if not is_documented(command, options)] == []


def test_every_setting_is_in_the_reference():
    source = "".join(file.read_text(encoding="utf-8") for name in PACKAGES for file in CHECKOUT.glob(f"{name}/**/*.py"))
    read = set(re.findall(r'"(LASTCALL_(?!SECRET_)[A-Z_]+|[A-Z]+_URL)"', source)) - {"SHOP_URL", "SANDBOX_URL"}
    listed = set(re.findall(r"`(LASTCALL_[A-Z_]+|[A-Z]+_URL)`", prose("docs/settings.md")))

    assert read == listed
