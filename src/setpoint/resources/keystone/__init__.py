"""Identity: projects, users, their roles, and the catalog."""
