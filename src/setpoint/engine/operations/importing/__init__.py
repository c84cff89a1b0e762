"""Takes over a stack that Heat runs. It only reads Heat and the cloud, and stores all or nothing."""
