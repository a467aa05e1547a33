"""Decorators that declare the apps' Celery tasks."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

from celery import current_app, shared_task
from django_scopes import scope

if TYPE_CHECKING:
    from sites.tenants.models import TenantModel


def tenant_task(model: type[TenantModel], **options: Any) -> Callable[[Callable[..., None]], Any]:
    """Declare a task that is enqueued with a row's ID, and called with the row in its organisation's scope.

    The task does nothing if the row has been deleted. `options` go to Celery's `shared_task`.
    """

    def register_task(function: Callable[..., None]) -> Any:
        @wraps(function)
        def run(row_id: str, *args: Any, **kwargs: Any) -> None:
            if row := model._base_manager.filter(pk=row_id).first():
                with scope(organisation=row.organisation_id):
                    function(row, *args, **kwargs)

        return shared_task(**options)(run)

    return register_task


def periodic_task(seconds: float) -> Callable[[Callable[[], None]], Any]:
    """Declare a task that runs at an interval of `seconds`, without a tenant scope."""

    def register_task(function: Callable[[], None]) -> Any:
        task = shared_task(function)
        name = f"{function.__module__}.{function.__name__}"
        # `expires` discards the messages that accumulate while no worker is running.
        current_app.add_periodic_task(seconds, current_app.signature(name), name=name, expires=max(seconds, 60))
        return task

    return register_task
