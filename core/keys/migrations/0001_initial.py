import django.utils.timezone
from django.db import migrations, models

import core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Key",
            fields=[
                ("id", core.fields.Code(primary_key=True, serialize=False)),
                ("is_current", models.BooleanField()),
                ("wrapped", models.TextField(blank=True)),
                ("since", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("is_current", True)), fields=("is_current",), name="one_current_key"
                    )
                ],
            },
        ),
    ]
