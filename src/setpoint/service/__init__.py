"""Orders, workers and take-over. It only schedules what the engine does."""
