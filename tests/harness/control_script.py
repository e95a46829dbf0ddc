"""The far end of `control.py`: a script that loads Lastcall once, then answers one line of JSON with another."""

import ast
import contextlib
import gc
import io
import json
import os
import sys
import traceback

import django
from django.apps import apps
from django.core.management import CommandError, call_command
from django.db import connections


def command(argv):
    stdout, stderr, returncode = io.StringIO(), io.StringIO(), 0
    with contextlib.redirect_stdout(stdout), contextlib.redirect_stderr(stderr):
        try:
            call_command(*argv)
        except CommandError as error:
            print(error, file=stderr)
            returncode = error.returncode
        except SystemExit as exit:
            returncode = exit.code or 0
    return {"returncode": returncode, "stdout": stdout.getvalue(), "stderr": stderr.getvalue()}


def evaluate(code, variables):
    scope = {model.__name__: model for model in apps.get_models()} | variables
    module = ast.parse(code)
    last = module.body.pop() if isinstance(module.body[-1], ast.Expr) else None
    exec(compile(module, "<snippet>", "exec"), scope)
    return last and eval(compile(ast.Expression(last.value), "<snippet>", "eval"), scope)


def plain(value):
    if isinstance(value, bytes | memoryview):
        return bytes(value).hex()
    return list(value) if hasattr(value, "__iter__") else str(value)


def main():
    # Anything that Lastcall prints goes to the log, and anything that it reads is empty, so neither breaks a line here.
    questions, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(sys.stderr.fileno(), 1)
    os.environ["DJANGO_SETTINGS_MODULE"] = "lastcall.settings"
    gc.set_threshold(20_000)  # as the real command does
    django.setup()
    for line in questions:
        verb, arguments = json.loads(line)
        try:
            answer = json.dumps({"value": {"command": command, "evaluate": evaluate}[verb](*arguments)}, default=plain)
        except Exception:
            answer = json.dumps({"error": traceback.format_exc()})
        # The database may be restarted before the next line.
        connections.close_all()
        print(answer, file=answers, flush=True)


if __name__ == "__main__":
    main()
