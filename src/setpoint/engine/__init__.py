"""Plans and operations on stacks."""
