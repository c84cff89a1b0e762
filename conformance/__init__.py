"""Runs Heat's own test suites against an orchestration endpoint, on the lab."""
