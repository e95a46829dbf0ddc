"""Loaded by schemathesis, in its own process."""

import json
import os
import zlib

import schemathesis

known = json.loads(os.environ["KNOWN"])


@schemathesis.hook
def before_call(context, case, kwargs):
    """Made-up ids and names would stop at 404 and 403, so most valid ones are swapped for real ones."""
    pick = zlib.crc32(repr((case.path_parameters, case.body)).encode())
    if pick % 4 == 0 or case.meta is None or case.meta.generation.mode.is_negative:
        return
    subject = known["runs" if "/runs" in case.path else "actions"]
    subject = subject[pick // 4 % len(subject)]
    if "{id}" in case.path:
        case.path_parameters["id"] = subject["id"]
    if isinstance(case.body, dict):
        if "digest" in case.body:
            case.body["digest"] = subject["digest"] or ""
        for step in [case.body, *(case.body.get("steps") or ())]:
            if "tool" in step:
                step["tool"] = known["tools"][pick // 4 % len(known["tools"])]
