"""The Kubernetes front door: `Hypervisor` and `Eviction` resources, run through the steps of `hosts/`."""
