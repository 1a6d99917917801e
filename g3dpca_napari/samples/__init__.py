"""Scans to try the method on: synthetic heads, and a public download."""
