"""Finds, in one run and without a cloud, everything that is wrong with a bundle."""

from setpoint.template.validation.report import Report
from setpoint.template.validation.tree import validate

__all__ = ["Report", "validate"]
