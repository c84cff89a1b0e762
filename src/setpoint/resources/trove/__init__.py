"""Trove: database servers and clusters."""
