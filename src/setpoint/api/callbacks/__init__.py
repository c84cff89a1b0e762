"""The app that guests call back. `serve` mounts it, and the command line runs it during an operation."""
