"""The stages in order, the decisions and the flags. Start at `pipeline`."""
