"""Slow, literal float64 versions of the method, and volumes to try them on."""

import numpy as np
from scipy.ndimage import gaussian_filter


def textured(count=6, shape=(14, 12, 10), seed=0):
    """Volumes that share an anatomy and differ at every scale, about 0 to 200."""
    random = np.random.default_rng(seed)

    def field(blur):
        values = gaussian_filter(random.standard_normal(shape), blur)
        return values / (np.abs(values).max() or 1)

    shared = field(2)
    return np.stack([100 + 40 * shared + 40 * field(1.5) + 5 * field(0) for _ in range(count)])


def times(volume, matrix, axis):
    return np.moveaxis(np.tensordot(matrix, volume, (1, axis)), 0, axis)


def leading(volumes, axis, rank):
    unfoldings = [np.moveaxis(each, axis, 0).reshape(each.shape[axis], -1) for each in volumes]
    return np.linalg.eigh(sum(each @ each.T for each in unfoldings))[1][:, ::-1][:, :rank]


def project(volume, factors, but=None):
    for axis, factor in enumerate(factors):
        if axis != but:
            volume = times(volume, factor.T, axis)
    return volume


def reconstruct(volume, mean, factors):
    return mean + project(project(volume - mean, factors), [each.T for each in factors])


def rmse(first, second):
    return float(np.sqrt(np.mean((np.asarray(first, float) - np.asarray(second, float)) ** 2)))


def algorithm_1(volumes, ranks, sweeps=20):
    """The mean, the factors and the training RMSE."""
    volumes = np.asarray(volumes, float)
    mean = volumes.mean(axis=0)
    centred = volumes - mean
    factors = [leading(centred, axis, rank) for axis, rank in enumerate(ranks)]
    for _ in range(sweeps):
        for axis, rank in enumerate(ranks):
            factors[axis] = leading([project(each, factors, axis) for each in centred], axis, rank)
    return mean, factors, rmse(volumes, [reconstruct(each, mean, factors) for each in volumes])
