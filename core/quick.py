"""A base for the models that every action makes new rows of. Django's constructor costs more than storing one does."""

from collections.abc import Callable
from functools import cache
from typing import Any

from django.db import models
from django.db.models.base import ModelState


class QuickModel(models.Model):
    """It sends no `pre_init` or `post_init` signal."""

    class Meta:
        abstract = True

    def __init__(self, *stored: Any, **given: Any) -> None:
        if stored:
            super().__init__(*stored, **given)
            return
        fixed, makers = _defaults(type(self))
        values = self.__dict__ = {"_state": ModelState(), **fixed}
        for name, make in makers:
            if name not in given:
                values[name] = make()
        for name, value in given.items():
            if name in fixed:
                values[name] = value
            elif hasattr(type(self), name):  # a related row, or `pk`
                setattr(self, name, value)
            else:
                raise TypeError(f"{type(self).__name__} has no field named {name}.")


@cache
def _defaults(model: type[models.Model]) -> tuple[dict[str, Any], list[tuple[str, Callable[[], Any]]]]:
    fields = model._meta.concrete_fields
    makers = {field.attname: field.default for field in fields if field.has_default() and callable(field.default)}
    fixed = {field.attname: None if field.attname in makers else field.get_default() for field in fields}
    return fixed, list(makers.items())
