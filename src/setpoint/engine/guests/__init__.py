"""Signals from guests and users, and what guests read: metadata and software configs."""
