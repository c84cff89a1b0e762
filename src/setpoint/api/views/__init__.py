"""What is stored, in the shapes that Heat's clients read."""
