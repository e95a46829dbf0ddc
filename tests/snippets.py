"""Running the code that the docs show, as it stands on the page.

page = Page("docs/api.md", scene, tools=["refund_order"])
page.shell("curl")
page.assert_all_were_used()
"""

import json
import os
import re
import shlex
import subprocess
from unittest import mock

import yaml

from tests.harness.environment import clean_environment
from tests.harness.stack import CHECKOUT

PAGES = sorted(str(page.relative_to(CHECKOUT)) for page in [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")])
# What a command prints, and a diagram, can't be run.
FENCE = re.compile(r"^```(?!console|mermaid|text)(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


class Page:
    """A snippet is picked by words that only it has. It runs as the scene's agent, with `tools` renamed to match."""

    def __init__(self, path, scene, *, tools=()):
        self._path, self._scene, self._tools = path, scene, tools
        self._snippets = FENCE.findall((CHECKOUT / path).read_text(encoding="utf-8"))
        self._unused = list(self._snippets)
        self.env = {"LASTCALL_URL": scene.stack.url, "LASTCALL_TOKEN": scene.agent.token}
        self.names = {}  # what the page's Python has defined so far

    def text(self, language, words):
        found = [snippet for snippet in self._snippets if snippet[0] == language and words in snippet[1]]
        assert len(found) == 1, f"{self._path} has {len(found)} {language} snippets with {words!r}"
        self._unused = [snippet for snippet in self._unused if snippet != found[0]]
        text = found[0][1]
        for tool in self._tools:
            text = re.sub(rf"\b{re.escape(tool)}\b", self._scene.named(tool), text)
        return text

    def python(self, words, **given):
        self.names |= given
        with mock.patch.dict(os.environ, self.env):
            exec(compile(self.text("python", words), self._path, "exec"), self.names)
        return self.names

    def shell(self, words, **env):
        """Returns what it printed."""
        argv, env = ["bash", "-euc", self.text("sh", words)], clean_environment() | self.env | env
        done = subprocess.run(
            argv, cwd=self._scene.stack.directory, env=env, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def commands(self, words, replacing=("", "")):
        """Run its `lastcall` commands in the stack's control process, which is quicker. Returns what each printed."""
        found = re.findall(r"(?:^|\s)lastcall ([^&>\n]+)", self.text("sh", words).replace(*replacing))
        return [self._scene.stack.command(*shlex.split(command, comments=True)).stdout for command in found]

    def json(self, words):
        return json.loads(self.text("json", words))

    def yaml(self, words):
        return yaml.safe_load(self.text("yaml", words))

    def assert_all_were_used(self, but=()):
        """`but` has words from the snippets that are accounted for in another way."""
        unused = [text for _, text in self._unused if not any(words in text for words in but)]
        assert not unused, f"No test runs these snippets of {self._path}: {unused}"
