"""Carries a plan out under the claim, keeping the store true at every step."""
