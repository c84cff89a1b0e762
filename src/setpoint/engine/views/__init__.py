"""What is stored or observed, in the shapes that the front doors show."""
