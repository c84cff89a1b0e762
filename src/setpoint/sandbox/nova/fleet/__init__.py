"""What only administrators see: compute services, hypervisors, aggregates and migrations."""
