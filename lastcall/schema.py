"""Bringing the database's tables up to date."""

from django.apps import apps
from django.core.management import call_command
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

# They make something that no model describes. A test holds a new home to what `migrate` would have made.
BEYOND_THE_MODELS = [("audit", "0002_append_only")]


def update() -> None:
    executor = MigrationExecutor(connection)
    if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
        return
    if connection.vendor == "sqlite" and set(connection.introspection.table_names()) <= {"django_migrations"}:
        _create(executor)
    else:
        call_command("migrate", verbosity=0)


def _create(executor: MigrationExecutor) -> None:
    """Straight from the models, in one transaction. Migrating takes seconds, as SQLite remakes a table to alter it."""
    graph, recorder = executor.loader.graph, executor.recorder
    recorder.ensure_schema()
    with connection.schema_editor() as editor:
        for model in apps.get_models():
            if model._meta.can_migrate(connection):
                editor.create_model(model)
        for key in BEYOND_THE_MODELS:
            for operation in graph.nodes[key].operations:
                operation.code(apps, editor)
        for app, name in graph.nodes:
            recorder.record_applied(app, name)
    emit_post_migrate_signal(verbosity=0, interactive=False, db=connection.alias)
