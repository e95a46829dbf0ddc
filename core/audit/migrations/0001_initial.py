import django.utils.timezone
from django.db import migrations, models

import core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Horizon",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("final", models.BigIntegerField(default=0)),
                ("candidate", models.BigIntegerField(default=0)),
                ("writers", core.fields.ExactJSON(default=list)),
            ],
        ),
        migrations.CreateModel(
            name="Seal",
            fields=[
                ("number", models.BigIntegerField(primary_key=True, serialize=False)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("after", models.BigIntegerField()),
                ("through", models.BigIntegerField()),
                ("tags", models.BinaryField()),
                ("key_id", core.fields.Code()),
                ("mac", core.fields.Code()),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("actor", core.fields.Code()),
                ("actor_name", models.TextField()),
                ("kind", core.fields.Code()),
                ("subject", core.fields.Code()),
                ("data", core.fields.ExactJSON(default=dict)),
            ],
            options={
                "indexes": [models.Index(fields=["subject"], name="event_by_subject")],
            },
        ),
    ]
