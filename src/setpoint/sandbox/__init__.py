"""A simulated OpenStack behind real HTTP. `server.Sandbox` is the way in."""
