"""Networks, routers, ports, addresses and security groups."""
