"""What can be done to a stack. Each action has a file, with `admit` for its rules and `run` for its work.

`admit` turns a request into an `Operation`, or refuses it, and stores nothing. `run` is called by `runner.py`
under the stack's claim. It may be cut short and called again, so it carries on from what is stored.
"""
