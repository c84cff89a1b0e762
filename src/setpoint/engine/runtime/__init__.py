"""What a running operation uses: the journal, events, retries, polling, waits and cancellation."""
