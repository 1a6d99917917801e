"""What is loaded, fitted and selected, as evented state with no Qt."""
