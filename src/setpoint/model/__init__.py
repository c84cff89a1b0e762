"""The values and contracts that all other layers share."""
