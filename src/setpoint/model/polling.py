"""How often to poll something that has no way to notify."""


def poll_interval(waited: float, fastest: float, slowest: float, share: float = 1 / 4) -> float:
    """Seconds until the next poll. They grow with the time waited, so polling adds at most `share` to it."""
    return min(slowest, max(fastest, waited * share))
