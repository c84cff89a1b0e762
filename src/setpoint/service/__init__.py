"""The long-running service: authentication, trusts, and scheduling the engine's operations."""
