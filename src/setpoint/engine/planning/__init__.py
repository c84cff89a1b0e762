"""Works out what would change, and why. Nothing here writes."""
