"""OpenStack over HTTP."""
