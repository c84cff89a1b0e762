"""What can be done to a stack besides applying a template."""
