"""Chromium, driven by Playwright, with every console error and CSP violation noted."""

import contextlib
import re

from playwright.sync_api import expect, sync_playwright

from . import binaries
from .environment import clean_environment
from .polling import DEADLINE
from .stack import SESSION_COOKIE

# Nothing here should reach beyond loopback.
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    "--no-first-run",
]
REPORT_VIOLATIONS = """
    document.addEventListener("securitypolicyviolation", (event) =>
        console.error(`CSP violation: ${event.violatedDirective} blocked ${event.blockedURI}`));
"""
# htmx logs these when a newer request replaces one that is still out. One that fails is logged under another name too.
REPLACED = r"^htmx:(sendAbort|afterRequest)\b"
TIMEOUT_MS = DEADLINE * 1000


class Browser:
    """Use it as a context manager. While it is open, Playwright's event loop is running in this thread."""

    def __init__(self):
        self._executable = binaries.chromium()
        self._errors = []
        self._allowed = [REPLACED]

    def __enter__(self):
        with contextlib.ExitStack() as cleanup:
            playwright = cleanup.enter_context(sync_playwright())
            self._chromium = playwright.chromium.launch(
                executable_path=self._executable, args=FLAGS, env=clean_environment()
            )
            cleanup.callback(self._chromium.close)
            self._cleanup = cleanup.pop_all()
        expect.set_options(timeout=TIMEOUT_MS)
        return self

    def __exit__(self, *exception):
        self._cleanup.close()

    def page(self, stack, person=None, **context_options):
        """A page with cookies of its own, signed in as `person` if given. `goto` takes paths.

        `goto` waits for the page's scripts, but a click that leads to another page doesn't: `wait_for_load_state` does.
        """
        context = self._chromium.new_context(base_url=stack.url, **context_options)
        context.set_default_timeout(TIMEOUT_MS)
        context.add_init_script(REPORT_VIOLATIONS)
        context.on("console", self._note)
        context.on("weberror", lambda event: self._errors.append(f"Uncaught: {event.error}"))
        if person:
            context.add_cookies([{"name": SESSION_COOKIE, "value": stack.session(person), "url": stack.url}])
        return context.new_page()

    def allow(self, pattern):
        """Accept errors that match. Chromium logs one for every 4xx, such as "status of 403"."""
        self._allowed.append(pattern)

    def errors(self):
        for context in self._chromium.contexts:
            # Events are delivered only during a call to Playwright.
            context.cookies()
        return [error for error in self._errors if not any(re.search(pattern, error) for pattern in self._allowed)]

    def _note(self, message):
        if message.type == "error":
            self._errors.append(f"{message.text} ({message.location['url']})")
