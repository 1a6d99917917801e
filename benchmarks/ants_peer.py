# /// script
# requires-python = ">=3.11,<3.14"
# dependencies = ["antspyx"]
# ///
"""Register with ANTsPy, which has no build for a newer Python, and print the seconds it took.

ants_peer.py TRANSFORM FIXED MOVING CARRIED INTERPOLATOR RESULT
"""

import sys
import tempfile
import time

import ants

transform, fixed, moving, carried, interpolator, result = sys.argv[1:]
target = ants.image_read(fixed)
with tempfile.TemporaryDirectory() as scratch:
    start = time.perf_counter()
    found = ants.registration(target, ants.image_read(moving), transform, outprefix=f"{scratch}/")
    print(time.perf_counter() - start)
    moved = ants.image_read(carried)
    ants.apply_transforms(target, moved, found["fwdtransforms"], interpolator).to_file(result)
