"""Reading from the cloud, and from other stacks, for code that changes nothing."""
