"""The release that this is. It stands apart, so that any layer can import it."""

VERSION = "0.2.0"
