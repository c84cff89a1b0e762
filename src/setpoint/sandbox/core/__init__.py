"""What every simulated service stands on: storage, time, routing, paging and input checks."""
