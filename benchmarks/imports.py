"""Import each file, then check that its drafts can be published, as they are and with every suggestion confirmed.

    python benchmarks/imports.py FILE... [--suggestions]

Each file goes into an empty catalog in a scratch home. The times cover reading the file and saving its drafts.
"""

import argparse
import os
import sys
import tempfile
import time
from collections import Counter
from functools import reduce
from pathlib import Path

import django


def measure(file, show_suggestions):
    from catalog import documents
    from catalog.changes import publishing
    from catalog.importers import drafting, previews
    from catalog.importers.targets import Target
    from catalog.models import Draft
    from core import exactjson
    from core.accounts.models import OPERATOR

    target = Target("imported", url="https://never-called.invalid")
    wall, cpu = time.perf_counter(), time.process_time()
    preview = previews.preview(file.read_bytes(), target)
    needed = {place: "made-up" for place in preview.lacking if place not in preview.source.credentials}
    drafting.draft(preview, by=OPERATOR, credentials=needed)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu

    drafts = list(Draft.objects.all())
    publishing.publish(publishing.plan({"tools": [draft.source for draft in drafts]}), by=OPERATOR)
    confirmed = [reduce(exactjson.merged, (s["changes"] for s in d.suggestions), d.source) for d in drafts]
    publishing.publish(publishing.plan({"tools": confirmed}), by=OPERATOR)
    again = publishing.plan(documents.load(documents.dump(publishing.export())))
    if again.tools or again.services:
        raise SystemExit(f"{file}: export then apply would change the catalog.")
    if previews.preview(file.read_bytes(), target).to_draft:
        raise SystemExit(f"{file}: importing it again would change the catalog.")

    kinds = Counter(suggestion["kind"] for draft in drafts for suggestion in draft.suggestions)
    print(
        f"{file.name:40} {len(drafts):7} {len(preview.skipped):9} {wall:7.2f} {cpu:7.2f} "
        f"{kinds['answers']:7} {kinds['key']:4} {kinds['compensation']:12} {kinds['probe']:5}"
    )
    if show_suggestions:
        for entry in preview.entries:
            for suggestion in entry.suggestions:
                print(f"    {entry.name} {suggestion['kind']} {exactjson.dumps(suggestion['changes'])}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--suggestions", action="store_true", help="list them, to be judged")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="lastcall-imports-") as home:
        for name in ("DATABASE_URL", "REDIS_URL"):
            os.environ.pop(name, None)
        os.environ |= {"LASTCALL_HOME": home, "DJANGO_SETTINGS_MODULE": "lastcall.settings"}
        django.setup()
        from django.core.management import call_command
        from django.db import transaction

        from core.errors import Refusal

        call_command("migrate", verbosity=0)
        print(f"{'file':40} drafted explained seconds     cpu answers  key compensation probe")
        failures = 0
        for file in options.files:
            with transaction.atomic():
                try:
                    measure(file, options.suggestions)
                except Refusal as refusal:
                    failures += 1
                    print(f"{file.name:40} FAILED {refusal.message}")
                transaction.set_rollback(True)
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
