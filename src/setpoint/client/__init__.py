"""Login, state and file reading on the user's machine, shared by the command line and the Python API."""
