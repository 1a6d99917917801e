"""Limits far above real use, so that a mistake ends quickly and clearly."""

MAX_VOXELS = 2**31  # in a volume: about 1,290 cubed, or 8.6 GB as float32
MAX_SCANS = 20_000  # in a cohort
MAX_FILES = 500_000  # files and folders in a search
