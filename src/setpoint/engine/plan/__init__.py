"""Deciding what to do about each resource. Nothing here waits for the cloud."""
