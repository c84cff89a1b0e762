"""A roll drains each host, runs a hook on it, verifies it and enables it, a few hosts at a time."""
