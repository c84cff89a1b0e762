"""Finds, in one run and without a cloud, everything that is wrong with a bundle."""

from setpoint.template.validation.report import Report, in_order
from setpoint.template.validation.tree import validate

__all__ = ["Report", "in_order", "validate"]
