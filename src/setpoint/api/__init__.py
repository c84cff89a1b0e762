"""Heat's REST API. It reads requests, asks the service, and words the answers."""
