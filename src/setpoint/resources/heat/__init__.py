"""The `OS::Heat::` types, which make nothing in the cloud themselves."""
