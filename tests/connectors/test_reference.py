"""docs/catalog.md keeps up with what the catalog accepts."""

import re
from pathlib import Path

from catalog import documents
from catalog.changes import publishing
from catalog.spec import auth, services, shapes, tools
from catalog.spec.values import Spec

REFERENCE = (Path(__file__).parents[2] / "docs/catalog.md").read_text(encoding="utf-8")


def test_every_key_is_in_the_reference():
    modules = {module.__name__ for module in (auth, services, shapes, tools)}
    keys = {key for model in Spec.__subclasses__() if model.__module__ in modules for key in model.model_fields}
    quoted = " ".join(re.findall(r"`([^`\n]+)`", REFERENCE))

    assert keys - set(re.findall(r"\w+", quoted)) == set()


def test_the_example_can_be_published(db):
    example = REFERENCE.split("```yaml\n")[1].split("```")[0]

    assert len(publishing.plan(documents.load(example.encode())).tools) == 3
