import django.utils.timezone
from django.db import migrations, models

import core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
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
