import copy

import numpy as np
from hypothesis import given, settings
from hypothesis.extra.numpy import basic_indices

from g3dpca_napari.gui.canvas.view_array import ViewArray
from g3dpca_napari.workspace.scene import View

VALUES = np.arange(3 * 4 * 5 * 6, dtype="f4").reshape(3, 4, 5, 6)
VIEW = View.of("Values", lambda subject: VALUES[subject].T)


@given(basic_indices(VALUES.shape, allow_newaxis=True))
@settings(max_examples=300)
def test_it_indexes_like_an_array(key):
    for view in (VIEW, View("Slices only", VIEW.slice)):
        np.testing.assert_array_equal(ViewArray(view, 3, (6, 5, 4))[key], VALUES[key], strict=True)


def test_a_duplicate_keeps_its_view():
    array = ViewArray(VIEW, 3, (6, 5, 4))
    duplicate, array.view = copy.deepcopy(array), VIEW.minus(VIEW, "Zero")
    assert np.array_equal(duplicate, VALUES)
