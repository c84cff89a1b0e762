"""The types of Mistral, the workflow service."""
