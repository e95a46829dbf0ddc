import functools

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = []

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
            name="Version",
            fields=[
                (
                    "id",
                    core.fields.Code(
                        default=functools.partial(core.fields.new_id, *("ver",)), primary_key=True, serialize=False
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("source", core.fields.ExactJSON()),
                ("complete", core.fields.ExactJSON()),
                ("published_by", models.TextField()),
                ("published_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("note", models.TextField(blank=True)),
                (
                    "service",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="versions", to="catalog.service"
                    ),
                ),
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
        ),
        migrations.AddField(
            model_name="tool",
            name="current",
            field=models.OneToOneField(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="catalog.version"
            ),
        ),
        migrations.CreateModel(
            name="Draft",
            fields=[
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
                ("revision", core.fields.Code()),
                ("suggestions", core.fields.ExactJSON(default=list)),
                ("upstream_changes", core.fields.ExactJSON(default=list)),
                ("saved_by", models.TextField()),
                ("saved_at", models.DateTimeField(default=django.utils.timezone.now)),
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
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(fields=("tool", "number"), name="version_number_is_unique"),
        ),
    ]
