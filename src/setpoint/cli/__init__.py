"""The command line: load input, call an operation, render the result."""
