"""A module for each command, named as the command is. Each imports what is heavy only when it runs."""
