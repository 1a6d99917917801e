"""Align: downsampled copies, the similarity transform, and the average template."""
