import functools

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Tool",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=128, unique=True)),
                ("is_retired", models.BooleanField(default=False)),
                ("upstream", core.fields.ExactJSON(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Version",
            fields=[
                (
                    "id",
                    core.fields.Code(
                        default=functools.partial(core.fields.new_id, *("ver",)), primary_key=True, serialize=False
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("major", models.PositiveIntegerField(default=1)),
                ("verdict", models.CharField(blank=True, max_length=20)),
                ("source", core.fields.ExactJSON()),
                ("complete", core.fields.ExactJSON()),
                ("description", models.TextField(blank=True)),
                ("undo", models.CharField(max_length=20)),
                ("relies_on", core.fields.ExactJSON(default=list)),
                ("loosened", core.fields.ExactJSON(default=list)),
                ("published_by", models.TextField()),
                ("asked_by", models.TextField(blank=True)),
                ("published_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("note", models.TextField(blank=True)),
                (
                    "tool",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="versions",
                        to="catalog.tool",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("tool", "number"), name="version_number_is_unique")],
            },
        ),
        migrations.CreateModel(
            name="Policy",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("needs_second_maintainer", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Service",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=128, unique=True)),
                ("kind", models.CharField(max_length=10)),
                ("destination", models.TextField()),
                ("source", core.fields.ExactJSON()),
                ("secrets", core.fields.ExactJSON(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="DataContract",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=128)),
                ("version", models.PositiveIntegerField()),
                ("source", core.fields.ExactJSON()),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("name", "version"), name="contract_version_is_unique")],
            },
        ),
        migrations.CreateModel(
            name="Suite",
            fields=[
                (
                    "tool",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="suite",
                        serialize=False,
                        to="catalog.tool",
                    ),
                ),
                ("source", core.fields.ExactJSON()),
                ("eased", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="OldMajor",
            fields=[
                (
                    "version",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="catalog.version",
                    ),
                ),
                ("is_retired", models.BooleanField(default=False)),
                ("why", models.TextField(blank=True)),
            ],
        ),
        migrations.AddField(
            model_name="tool",
            name="current",
            field=models.OneToOneField(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="catalog.version"
            ),
        ),
        migrations.AddField(
            model_name="version",
            name="service",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="versions", to="catalog.service"
            ),
        ),
        migrations.CreateModel(
            name="ServiceDraft",
            fields=[
                ("revision", core.fields.Code()),
                ("saved_by", models.TextField()),
                ("saved_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("asked_digest", core.fields.Code(null=True)),
                ("asked_note", models.TextField(blank=True)),
                ("name", models.CharField(max_length=128, primary_key=True, serialize=False)),
                ("sealed", models.TextField()),
                ("based_on", core.fields.Code()),
                (
                    "asked_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Trial",
            fields=[
                ("due_at", models.DateTimeField(null=True)),
                (
                    "id",
                    core.fields.Code(
                        default=functools.partial(core.fields.new_id, *("tri",)), primary_key=True, serialize=False
                    ),
                ),
                ("tool", models.TextField()),
                ("subject", core.fields.ExactJSON()),
                ("digest", core.fields.Code(db_index=True)),
                ("setup_digest", core.fields.Code()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("passed", "Passed"),
                            ("failed", "Failed"),
                            ("stopped", "Not finished"),
                        ],
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("done", models.PositiveIntegerField(default=0)),
                ("total", models.PositiveIntegerField(default=0)),
                ("why", models.TextField(blank=True)),
                ("checks", core.fields.ExactJSON(default=list)),
                (
                    "rehearsal",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("passed", "Passed its rehearsal"),
                            ("partial", "Partly rehearsed"),
                            ("failed", "Failed its rehearsal"),
                        ],
                        max_length=10,
                    ),
                ),
                ("started_by", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("ended_at", models.DateTimeField(null=True)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["tool", "id"], name="trial_by_tool"),
                    models.Index(condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="trial_due"),
                ],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("ended_at__isnull", False), ("due_at__isnull", False), _connector="OR"),
                        name="trial_ends_or_is_due",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Draft",
            fields=[
                ("revision", core.fields.Code()),
                ("saved_by", models.TextField()),
                ("saved_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("asked_digest", core.fields.Code(null=True)),
                ("asked_note", models.TextField(blank=True)),
                (
                    "tool",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="draft",
                        serialize=False,
                        to="catalog.tool",
                    ),
                ),
                ("source", core.fields.ExactJSON()),
                ("description", models.TextField(blank=True)),
                ("suggestions", core.fields.ExactJSON(default=list)),
                ("upstream_changes", core.fields.ExactJSON(default=list)),
                (
                    "asked_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "based_on",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="catalog.version",
                    ),
                ),
                (
                    "service",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="drafts", to="catalog.service"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
    ]
