"""What the judge is shown, and how its answers are read."""
