import datetime
import functools

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import approvals.models.actions
import core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("catalog", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Abandoned",
            fields=[
                ("request", core.fields.Code(primary_key=True, serialize=False)),
                ("until", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="Action",
            fields=[
                ("due_at", models.DateTimeField(null=True)),
                (
                    "id",
                    core.fields.Code(
                        default=functools.partial(core.fields.new_id, *("act",)), primary_key=True, serialize=False
                    ),
                ),
                ("idempotency_key", models.TextField(null=True)),
                ("request_hash", core.fields.Code(blank=True)),
                ("tool", models.TextField()),
                ("arguments", core.fields.ExactJSON()),
                ("proposed_arguments", core.fields.ExactJSON(null=True)),
                ("masked_arguments", core.fields.ExactJSON(null=True)),
                ("handed_secrets", core.fields.ExactJSON(null=True)),
                ("reason", models.TextField(blank=True)),
                ("on_behalf_of", models.TextField(blank=True)),
                ("position", models.PositiveIntegerField(null=True)),
                ("former_position", models.PositiveIntegerField(null=True)),
                ("step_name", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField(null=True)),
                ("trace", core.fields.Code(blank=True)),
                ("follows_restore", models.BooleanField(default=False)),
                ("destination", models.TextField(blank=True)),
                ("pins", core.fields.ExactJSON(default=dict)),
                ("key", core.fields.Code(default=approvals.models.actions.new_key)),
                ("before", core.fields.ExactJSON(null=True)),
                ("summary", models.TextField(blank=True)),
                ("requirements", core.fields.ExactJSON(default=list)),
                ("round", models.PositiveIntegerField(default=1)),
                ("digest", core.fields.Code(blank=True)),
                ("twin_key", core.fields.Code(null=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("denied", "Denied"),
                            ("pending", "Pending"),
                            ("ready", "Ready"),
                            ("running", "Running"),
                            ("unknown", "Unknown"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("partial", "Partial"),
                            ("rejected", "Rejected"),
                            ("expired", "Expired"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="",
                        max_length=10,
                    ),
                ),
                (
                    "effect",
                    models.CharField(
                        choices=[
                            ("none", "None"),
                            ("applied", "Applied"),
                            ("unknown", "Unknown"),
                            ("partial", "Partial"),
                            ("compensated", "Compensated"),
                        ],
                        default="none",
                        max_length=12,
                    ),
                ),
                (
                    "waiting_for",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("before", "a first look at what it would change"),
                            ("reviewer", "a reviewer"),
                            ("hold", "its hold to end"),
                            ("turn", "its turn in the run"),
                            ("pause", "a person to end a pause"),
                            ("worker", "a worker"),
                            ("recheck", "a last look at what it would change"),
                            ("agent", "the agent"),
                            ("reply", "the reply"),
                            ("report", "the agent's report"),
                            ("completion", "the destination to finish"),
                            ("probe", "a probe"),
                            ("person", "a person"),
                        ],
                        max_length=12,
                    ),
                ),
                ("lane", models.BigIntegerField(default=0)),
                ("calling", models.BigIntegerField(null=True)),
                ("not_before", models.DateTimeField(null=True)),
                ("checks_passed", models.PositiveIntegerField(default=0)),
                ("checked_at", models.DateTimeField(null=True)),
                ("attempt_count", models.PositiveIntegerField(default=0)),
                ("lookup_count", models.PositiveIntegerField(default=0)),
                ("sent_at", models.DateTimeField(null=True)),
                ("in_doubt", models.BooleanField(default=False)),
                ("is_withdrawn", models.BooleanField(default=False)),
                ("result", core.fields.ExactJSON(null=True)),
                ("content", core.fields.ExactJSON(null=True)),
                ("error", core.fields.ExactJSON(null=True)),
                ("settled_at", models.DateTimeField(null=True)),
                ("compensation", core.fields.ExactJSON(null=True)),
                (
                    "waiver",
                    models.CharField(
                        blank=True,
                        choices=[("skipped", "Skipped"), ("accepted", "Accepted"), ("by_hand", "By Hand")],
                        max_length=10,
                    ),
                ),
                (
                    "dispute",
                    models.CharField(blank=True, choices=[("outcome", "Outcome"), ("order", "Order")], max_length=10),
                ),
                ("purged_at", models.DateTimeField(null=True)),
                ("overwrites", models.BooleanField(default=False)),
                ("is_unclaimed", models.BooleanField(default=False)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="actions",
                        to="accounts.agent",
                    ),
                ),
                (
                    "compensates",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="compensations",
                        to="approvals.action",
                    ),
                ),
                (
                    "held_to",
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
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="catalog.service",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="catalog.version",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("due_at__isnull", False)), fields=["lane", "due_at"], name="action_due"
                    ),
                    models.Index(
                        condition=models.Q(("calling__isnull", False)), fields=["calling"], name="action_in_flight"
                    ),
                    models.Index(
                        condition=models.Q(("twin_key__isnull", False)), fields=["twin_key"], name="action_twins"
                    ),
                    models.Index(
                        condition=models.Q(("compensates__isnull", False)),
                        fields=["compensates"],
                        name="action_compensations",
                    ),
                    models.Index(fields=["agent", "id"], name="action_by_agent"),
                    models.Index(
                        condition=models.Q(("state", "pending")), fields=["agent", "state"], name="action_pending"
                    ),
                    models.Index(fields=["state", "id"], name="action_by_state"),
                    models.Index(fields=["tool", "id"], name="action_by_tool"),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("idempotency_key", "agent"), name="one_action_for_a_key"),
                    models.UniqueConstraint(
                        condition=models.Q(("compensates__isnull", False), ("settled_at", None)),
                        fields=("compensates",),
                        name="one_compensation_at_a_time",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(
                                ("state__in", ("denied", "failed", "rejected", "expired", "cancelled")), _negated=True
                            ),
                            models.Q(("effect", "none"), ("in_doubt", False)),
                            _connector="OR",
                        ),
                        name="failed_means_no_effect",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("state__in", ("pending", "ready", "running", "unknown")), _negated=True),
                            ("due_at__isnull", False),
                            ("waiting_for", "person"),
                            _connector="OR",
                        ),
                        name="unsettled_is_due_or_with_a_person",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Lane",
            fields=[
                (
                    "service",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="lane",
                        serialize=False,
                        to="catalog.service",
                    ),
                ),
                ("next_slot", models.DateTimeField(null=True)),
                ("failures", models.PositiveIntegerField(default=0)),
                ("pauses", models.PositiveIntegerField(default=0)),
                ("paused_until", models.DateTimeField(null=True)),
                ("window", models.PositiveIntegerField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Pulse",
            fields=[
                ("worker", core.fields.Code(primary_key=True, serialize=False)),
                ("until", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Roll",
            fields=[
                ("server", core.fields.Code(primary_key=True, serialize=False)),
                ("subjects", models.TextField()),
                ("until", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Understudy",
            fields=[],
            options={
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("approvals.action",),
        ),
        migrations.CreateModel(
            name="Channel",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[("email", "Email"), ("slack", "Slack"), ("webhook", "Webhook")], max_length=10
                    ),
                ),
                ("address", models.TextField(blank=True)),
                ("group", models.TextField(blank=True)),
                ("secrets", core.fields.ExactJSON(default=dict)),
                (
                    "agent",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="callback",
                        to="accounts.agent",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("kind", "email")), fields=("kind",), name="one_email_channel"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Drop",
            fields=[
                (
                    "id",
                    core.fields.Code(
                        default=functools.partial(core.fields.new_id, *("drop",)), primary_key=True, serialize=False
                    ),
                ),
                ("tool", models.TextField()),
                ("clause", models.TextField(blank=True)),
                ("why", models.TextField()),
                ("holds", models.BooleanField()),
                ("began_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "version",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="catalog.version",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["tool", "ended_at"], name="drop_by_tool")],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("ended_at", None)), fields=("version", "clause"), name="one_open_drop"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Lookup",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "purpose",
                    models.CharField(
                        choices=[
                            ("before", "Before"),
                            ("probe", "Probe"),
                            ("limit", "Point of no return"),
                            ("current", "Current value"),
                        ],
                        max_length=10,
                    ),
                ),
                ("tool", models.TextField()),
                ("arguments", core.fields.ExactJSON(null=True)),
                ("started_at", models.DateTimeField()),
                ("status", models.PositiveIntegerField(null=True)),
                ("reply", models.TextField(blank=True)),
                ("finding", models.CharField(blank=True, max_length=10)),
                ("next_page", core.fields.ExactJSON(null=True)),
                ("why", models.TextField(blank=True)),
                (
                    "action",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="lookups",
                        to="approvals.action",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["action"], name="lookup_by_action")],
            },
        ),
        migrations.CreateModel(
            name="Owed",
            fields=[
                ("call", core.fields.Code(primary_key=True, serialize=False)),
                (
                    "action",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="owed", to="approvals.action"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Pause",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "scope",
                    models.CharField(
                        choices=[
                            ("everything", "Everything"),
                            ("service", "Service"),
                            ("tool", "Tool"),
                            ("agent", "Agent"),
                        ],
                        max_length=10,
                    ),
                ),
                ("name", models.TextField(blank=True)),
                ("why", models.TextField(blank=True)),
                ("paused_by", models.TextField()),
                ("paused_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("scope", "name"), name="one_pause_for_a_thing")],
            },
        ),
        migrations.CreateModel(
            name="Reservation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("budget", core.fields.Code()),
                ("scope", core.fields.Code(blank=True)),
                ("amount", models.BigIntegerField()),
                ("settled_at", models.DateTimeField(default=datetime.datetime(9000, 1, 1, 0, 0, tzinfo=datetime.UTC))),
                (
                    "action",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="reservations",
                        to="approvals.action",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["budget", "scope", "settled_at"], name="reservation_in_window")],
                "constraints": [models.UniqueConstraint(fields=("action", "budget"), name="one_share_of_a_budget")],
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("due_at", models.DateTimeField(null=True)),
                (
                    "id",
                    core.fields.Code(
                        default=functools.partial(core.fields.new_id, *("run",)), primary_key=True, serialize=False
                    ),
                ),
                ("name", models.TextField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("running", "Running"),
                            ("committed", "Committed"),
                            ("unwinding", "Unwinding"),
                            ("compensated", "Compensated"),
                            ("stuck", "Stuck"),
                        ],
                        default="open",
                        max_length=12,
                    ),
                ),
                ("size", models.PositiveIntegerField(default=0)),
                ("turn", models.PositiveIntegerField(null=True)),
                ("is_halted", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("trace", core.fields.Code(blank=True)),
                ("purged_at", models.DateTimeField(null=True)),
                ("invariants", core.fields.ExactJSON(null=True)),
                ("is_saga", models.BooleanField(default=False)),
                ("idempotency_key", models.TextField(null=True)),
                ("request_hash", core.fields.Code(blank=True)),
                ("is_closed", models.BooleanField(default=False)),
                ("idle_after", models.DurationField(default=datetime.timedelta(seconds=3600))),
                ("active_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("why", models.TextField(blank=True)),
                ("unwound_at", models.DateTimeField(null=True)),
                ("is_cleared", models.BooleanField(default=False)),
                ("undone_at", models.DateTimeField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="accounts.agent",
                    ),
                ),
                (
                    "undoes",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="undo_runs",
                        to="approvals.action",
                    ),
                ),
                (
                    "undone_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="run_due")
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("agent", "name"), name="run_by_name"),
                    models.UniqueConstraint(fields=("agent", "idempotency_key"), name="one_run_for_a_key"),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("due_at__isnull", False),
                            ("state__in", ["committed", "compensated", "stuck"]),
                            models.Q(("is_saga", False), ("state", "open")),
                            _connector="OR",
                        ),
                        name="unfinished_is_due_or_stuck",
                    ),
                ],
            },
        ),
        migrations.AddField(
            model_name="action",
            name="run",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="actions",
                to="approvals.run",
            ),
        ),
        migrations.CreateModel(
            name="Sample",
            fields=[
                ("due_at", models.DateTimeField(null=True)),
                (
                    "id",
                    core.fields.Code(
                        default=functools.partial(core.fields.new_id, *("sam",)), primary_key=True, serialize=False
                    ),
                ),
                ("clause", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("calling", models.BigIntegerField(null=True)),
                ("passed", models.BooleanField(null=True)),
                ("judged_at", models.DateTimeField(null=True)),
                ("judged_by", models.TextField(blank=True)),
                ("note", models.TextField(blank=True)),
                (
                    "action",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="samples", to="approvals.action"
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="catalog.version",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="sample_due"),
                    models.Index(
                        condition=models.Q(("calling__isnull", False)), fields=["calling"], name="sample_in_flight"
                    ),
                    models.Index(
                        condition=models.Q(("due_at", None), ("judged_at", None)),
                        fields=["id"],
                        name="sample_for_a_person",
                    ),
                    models.Index(fields=["version", "clause", "judged_at"], name="sample_by_clause"),
                ],
            },
        ),
        migrations.CreateModel(
            name="SlackMember",
            fields=[
                ("id", core.fields.Code(primary_key=True, serialize=False)),
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="slack_member",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Standing",
            fields=[
                (
                    "id",
                    core.fields.Code(
                        default=functools.partial(core.fields.new_id, *("sta",)), primary_key=True, serialize=False
                    ),
                ),
                ("tool", models.TextField()),
                ("binding", core.fields.Code()),
                ("relies_on", core.fields.ExactJSON(default=list)),
                ("condition", models.TextField()),
                ("most_actions", models.PositiveIntegerField()),
                ("amount", models.TextField(blank=True)),
                ("most_amount", models.BigIntegerField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField()),
                ("revoked_at", models.DateTimeField(null=True)),
                ("revoked_by", models.TextField(blank=True)),
                ("is_suspended", models.BooleanField(default=False)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.agent",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("revoked_at", None)), fields=["tool", "expires_at"], name="standing_by_tool"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", core.fields.Code()),
                ("verdict", models.CharField(choices=[("approve", "Approve"), ("reject", "Reject")], max_length=10)),
                ("note", models.TextField(blank=True)),
                ("is_inherited", models.BooleanField(default=False)),
                ("amount", models.BigIntegerField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "action",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="decisions",
                        to="approvals.action",
                    ),
                ),
                (
                    "reviewer",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="decisions",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "standing",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="decisions",
                        to="approvals.standing",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["action"], name="decision_by_action"),
                    models.Index(fields=["reviewer", "action"], name="decision_by_reviewer"),
                    models.Index(
                        condition=models.Q(("standing__isnull", False)),
                        fields=["standing"],
                        name="decision_by_standing",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("standing", None)),
                        fields=("action", "digest", "reviewer", "verdict"),
                        name="one_vote_for_a_person",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Task",
            fields=[
                (
                    "id",
                    core.fields.Code(
                        default=functools.partial(core.fields.new_id, *("task",)), primary_key=True, serialize=False
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("unknown", "Unknown outcome"),
                            ("manual", "To do by hand"),
                            ("broken", "Broken result"),
                            ("contradiction", "Contradicting reply"),
                            ("forward", "Step failed past the point of no return"),
                            ("pivot", "Can't be fully unwound"),
                            ("stuck", "Stuck compensation"),
                            ("idle", "Idle saga"),
                            ("restored", "Held after a restore"),
                        ],
                        max_length=16,
                    ),
                ),
                ("why", models.TextField()),
                ("opened_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("deadline", models.DateTimeField()),
                ("closed_at", models.DateTimeField(null=True)),
                ("closed_by", models.TextField(blank=True)),
                ("answer", models.CharField(blank=True, max_length=20)),
                ("note", models.TextField(blank=True)),
                (
                    "action",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tasks",
                        to="approvals.action",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tasks",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tasks",
                        to="approvals.run",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["closed_at", "deadline"], name="task_open"),
                    models.Index(fields=["action"], name="task_by_action"),
                    models.Index(fields=["run"], name="task_by_run"),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("closed_at", None)), fields=("action", "kind"), name="one_open_task"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Notice",
            fields=[
                ("due_at", models.DateTimeField(null=True)),
                (
                    "id",
                    core.fields.Code(
                        default=functools.partial(core.fields.new_id, *("ntc",)), primary_key=True, serialize=False
                    ),
                ),
                (
                    "topic",
                    models.CharField(
                        choices=[
                            ("approval.requested", "Request"),
                            ("approval.reminder", "Reminder"),
                            ("approval.escalated", "Escalation"),
                            ("approval.closed", "Decision"),
                            ("task.opened", "Task"),
                            ("task.overdue", "Overdue task"),
                            ("alert", "Alert"),
                            ("test", "Test"),
                            ("digest", "Digest"),
                            ("reply", "Answer to a click"),
                            ("callback", "Callback"),
                        ],
                        max_length=20,
                    ),
                ),
                ("digest", core.fields.Code(blank=True)),
                ("details", core.fields.ExactJSON(default=dict)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("recipient", models.TextField(blank=True)),
                (
                    "stage",
                    models.CharField(
                        choices=[
                            ("cause", "Cause"),
                            ("queued", "Queued"),
                            ("sending", "Sending"),
                            ("sent", "Sent"),
                            ("failed", "Failed"),
                            ("dropped", "No longer needed"),
                            ("digested", "In a digest"),
                        ],
                        default="cause",
                        max_length=10,
                    ),
                ),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("problem", models.TextField(blank=True)),
                ("receipt", core.fields.ExactJSON(null=True)),
                (
                    "action",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notices",
                        to="approvals.action",
                    ),
                ),
                (
                    "channel",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notices",
                        to="approvals.channel",
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="parts",
                        to="approvals.notice",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="approvals.run",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="approvals.task",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="notice_due"),
                    models.Index(fields=["channel", "created_at"], name="notice_by_channel"),
                    models.Index(
                        condition=models.Q(("problem", ""), _negated=True), fields=["id"], name="notice_failing"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Violation",
            fields=[
                (
                    "id",
                    core.fields.Code(
                        default=functools.partial(core.fields.new_id, *("vio",)), primary_key=True, serialize=False
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("input_schema", "Input schema"),
                            ("precondition", "Precondition"),
                            ("invariant", "Invariant"),
                            ("output_schema", "Output schema"),
                            ("postcondition", "Postcondition"),
                            ("tool_invariant", "Tool's invariant"),
                            ("sampled", "Sampled clause"),
                            ("data_contract", "Data contract"),
                        ],
                        max_length=16,
                    ),
                ),
                ("clause", models.TextField()),
                ("message", models.TextField()),
                ("producer", models.TextField()),
                ("consumer", models.TextField()),
                ("tool", models.TextField()),
                ("arguments", core.fields.ExactJSON()),
                ("result", core.fields.ExactJSON(null=True)),
                ("excerpt", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "action",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="violations",
                        to="approvals.action",
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.agent",
                    ),
                ),
                (
                    "contract",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="catalog.datacontract",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="catalog.version",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["tool", "id"], name="violation_by_tool"),
                    models.Index(fields=["agent", "id"], name="violation_by_agent"),
                    models.Index(fields=["kind", "id"], name="violation_by_kind"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Claim",
            fields=[
                (
                    "action",
                    models.OneToOneField(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="approvals.action",
                    ),
                ),
                ("until", models.DateTimeField()),
                (
                    "reviewer",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Artifact",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("reference", models.CharField(max_length=80)),
                ("size", models.PositiveIntegerField()),
                ("content", models.BinaryField()),
                ("uploaded_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.agent",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("agent", "reference"), name="artifact_by_reference")],
            },
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                (
                    "id",
                    core.fields.Code(
                        default=functools.partial(core.fields.new_id, *("att",)), primary_key=True, serialize=False
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "branch",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("success", "Success"),
                            ("retryable", "Retryable"),
                            ("refused", "Refused"),
                            ("in_doubt", "In Doubt"),
                            ("accepted", "Accepted"),
                            ("absent", "Absent"),
                            ("partial", "Partial"),
                        ],
                        max_length=10,
                    ),
                ),
                ("why", models.TextField(blank=True)),
                ("status", models.PositiveIntegerField(null=True)),
                ("reply", models.TextField(blank=True)),
                ("is_ruled_out", models.BooleanField(default=False)),
                (
                    "action",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="attempts",
                        to="approvals.action",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(condition=models.Q(("branch", "in_doubt")), fields=["id"], name="attempt_in_doubt")
                ],
                "constraints": [models.UniqueConstraint(fields=("action", "number"), name="attempt_number_is_unique")],
            },
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(
                condition=models.Q(("waiting_for", "reviewer")),
                fields=["state", "waiting_for", "run", "expires_at", "id"],
                name="action_in_inbox",
            ),
        ),
        migrations.AddConstraint(
            model_name="action",
            constraint=models.UniqueConstraint(
                condition=models.Q(("run__isnull", False)), fields=("run", "position"), name="one_action_in_a_position"
            ),
        ),
    ]
