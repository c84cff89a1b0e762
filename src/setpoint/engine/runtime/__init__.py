"""What running work stands on: the journal, events, retries, polling, waits and cancellation."""
