"""Each step is `step(spec, status, cloud) -> Wait | None`, and brings `status` up to date in place.

A step goes by what the cloud shows, can be called alone, and may be stopped at any `await` and called again.
None means that it has nothing left to do. It returns, so that its status is stored, before a request that
cannot be undone. A failed request does not escape: it becomes a condition, and a blocked `Wait`.
"""
