"""Magnum: Kubernetes clusters, and the templates that they are made from."""
