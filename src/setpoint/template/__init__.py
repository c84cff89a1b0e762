"""From a bundle of files to stack definitions, without I/O."""
