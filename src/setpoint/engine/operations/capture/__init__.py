"""`capture` and `unmanaged`: bringing the objects that exist under management, all at once."""
