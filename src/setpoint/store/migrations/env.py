"""Alembic's entry point. `store.database` passes it the connection."""

from alembic import context

from setpoint.store.tables import metadata

context.configure(
    connection=context.config.attributes["connection"], target_metadata=metadata, render_as_batch=True
)
with context.begin_transaction():
    context.run_migrations()
