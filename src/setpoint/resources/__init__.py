"""Resource types: a folder per service, a file per type."""
