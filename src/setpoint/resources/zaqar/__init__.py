"""The types of Zaqar, the messaging service."""
