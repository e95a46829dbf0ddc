"""Triggers by which the database itself refuses to change or remove an event or a seal."""

from typing import Any

from django.db import migrations

TABLES = {"audit_event": "id", "audit_seal": "number"}
REFUSAL = "The audit trail is append-only."


def guards(vendor: str) -> list[str]:
    if vendor == "postgresql":
        return [
            "CREATE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql AS"
            f" $$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{REFUSAL}'; END $$",
            *(
                f"CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} EXECUTE FUNCTION audit_refuse()"
                for table in TABLES
            ),
        ]
    return [
        f"CREATE TRIGGER {table}_{verb} BEFORE {verb} ON {table} {when} BEGIN SELECT RAISE(ABORT, '{REFUSAL}'); END"
        for table, key in TABLES.items()
        for verb, when in [
            ("update", ""),
            ("delete", ""),
            # INSERT OR REPLACE removes a row without firing the trigger for DELETE. An id yet to be chosen reads as -1.
            ("insert", f"WHEN NEW.{key} > 0 AND EXISTS (SELECT 1 FROM {table} WHERE {key} = NEW.{key})"),
        ]
    ]


def removals(vendor: str) -> list[str]:
    if vendor == "postgresql":
        return ["DROP FUNCTION audit_refuse CASCADE"]
    return [f"DROP TRIGGER {table}_{verb}" for table in TABLES for verb in ("update", "delete", "insert")]


def add(apps: Any, editor: Any) -> None:
    for statement in guards(editor.connection.vendor):
        editor.execute(statement, None)


def remove(apps: Any, editor: Any) -> None:
    for statement in removals(editor.connection.vendor):
        editor.execute(statement, None)


class Migration(migrations.Migration):
    dependencies = [("audit", "0001_initial")]
    operations = [migrations.RunPython(add, remove)]
