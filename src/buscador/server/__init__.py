"""The HTTP service and its search page. `app.create_app` makes the ASGI application, and `running.serve` runs it."""
