"""The three steps, which are always in view."""
