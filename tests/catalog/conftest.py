import io

import pytest
import yaml
from django.core.management import call_command


@pytest.fixture
def catalog(db):
    """Runs `lastcall catalog` in this process, and returns what it printed."""

    def run(*argv):
        call_command("catalog", *map(str, argv), stdout=(printed := io.StringIO()))
        return printed.getvalue()

    return run


@pytest.fixture
def apply(catalog, tmp_path):
    def run(document, *options):
        file = tmp_path / "catalog.yaml"
        file.write_text(document if isinstance(document, str) else yaml.safe_dump(document), encoding="utf-8")
        return catalog("apply", file, *options)

    return run
