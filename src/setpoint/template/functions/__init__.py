"""The intrinsic functions. `dialects.py` says which version has which."""
