import logging

import pytest
from django.db import IntegrityError, connection, transaction

from approvals.models import Action
from lastcall.ops import logs


@pytest.mark.parametrize("formatter", [logs.Plain(), logs.Json()])
def test_a_database_error_is_logged_without_the_row_that_it_quotes(office, formatter):
    action = office.propose({"password": "hunter2"}, reason="Two\nlines.")
    with pytest.raises(IntegrityError) as caught, transaction.atomic():
        Action.objects.filter(pk=action.pk).update(state="failed", in_doubt=True)
    assert ("hunter2" in str(caught.value)) == (connection.vendor == "postgresql")

    line = formatter.format(logging.makeLogRecord({"exc_info": (caught.type, caught.value, caught.tb)}))

    assert "failed_means_no_effect" in line
    assert "hunter2" not in line
