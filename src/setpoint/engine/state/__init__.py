"""The stored tree of one root stack, and the transitions of a resource instance."""
