"""Arrays in, arrays out: the method, for any number of axes, with no geometry and no files."""
