from django.urls import path

from reconciliation.pages import desk, tasks

urlpatterns = [
    path("", desk.desk, name="desk"),
    path("<slug:task_id>/", tasks.task, name="task"),
    path("unknown/<slug:action_id>/", tasks.unknown, name="unknown"),
]
