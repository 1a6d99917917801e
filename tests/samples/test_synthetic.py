import numpy as np
import pytest

from g3dpca_napari.samples.synthetic import TUMOUR_CENTRE, TUMOUR_RADIUS, synthetic_heads


@pytest.fixture(scope="module")
def heads():
    return synthetic_heads()


def test_heads_are_alike_but_not_the_same(heads):
    assert [head.name for head in heads] == [f"synthetic-{n:02d}" for n in range(1, 19)]
    for head in heads:
        assert head.data.dtype == np.float32
        assert 0 <= head.data.min() < 0.01 and 0.8 < head.data.max() < 1.25
        np.testing.assert_array_equal(head.affine, heads[0].affine)
    likeness = np.corrcoef([head.data[::2, ::2, ::2].ravel() for head in heads])
    pairs = likeness[np.triu_indices(18, 1)]
    assert pairs.min() > 0.75 and pairs.max() < 0.99


def test_a_seed_gives_the_same_heads(heads):
    np.testing.assert_array_equal(synthetic_heads()[-1].data, heads[-1].data)
    assert not np.array_equal(synthetic_heads(1)[0].data, heads[0].data)


def test_a_tucker_basis_keeps_the_tumour_that_pca_loses(heads):
    *healthy, patient = (head.data for head in heads)
    mean = np.mean(healthy, axis=0)
    centred, target = np.array(healthy) - mean, patient - mean
    tucker = target
    for axis, rank in enumerate((36, 42, 22)):  # 3 % of the voxels
        unfolded = np.moveaxis(centred, axis + 1, 0).reshape(target.shape[axis], -1)
        factor = np.linalg.eigh(unfolded @ unfolded.T)[1][:, -rank:]
        tucker = np.moveaxis(np.tensordot(factor @ factor.T, tucker, (1, axis)), 0, axis)
    rows = centred.reshape(17, -1)
    pca = np.linalg.pinv(rows @ rows.T, 1e-5) @ (rows @ target.ravel()) @ rows

    points = np.moveaxis(np.indices(target.shape), 0, -1) * np.diag(heads[0].affine)[:3]
    distance = np.linalg.norm(points + heads[0].affine[:3, 3] - TUMOUR_CENTRE, axis=-1)
    tumour = distance < TUMOUR_RADIUS - 3
    tumour[..., np.arange(target.shape[2]) != target.shape[2] // 2] = False
    contrast = target[tumour].mean()
    assert contrast > 0.15
    assert tucker[tumour].mean() > 0.85 * contrast
    assert pca.reshape(target.shape)[tumour].mean() < 0.25 * contrast
