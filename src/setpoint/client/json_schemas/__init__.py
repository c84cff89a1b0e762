"""JSON Schemas of the files that users write, for editors. They refuse only what is sure to be wrong."""
