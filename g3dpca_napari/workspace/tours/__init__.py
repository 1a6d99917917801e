"""What the guided tours say and show."""
