"""Planning from capacity. `survey` reads the cloud into a `Fleet`, and the other modules only compute."""
