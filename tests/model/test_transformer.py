import numpy as np
from reference import textured
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

import g3dpca_napari as g3d
from g3dpca_napari import G3DPCA


def test_it_is_the_model_with_flat_cores():
    volumes, transformer = textured(), G3DPCA((5, 4, 3))
    rows, model = transformer.fit_transform(volumes), g3d.fit(volumes, (5, 4, 3))
    assert rows.shape == (6, len(transformer.get_feature_names_out())) == (6, 60)
    assert np.array_equal(transformer.inverse_transform(rows)[2], model.reconstruct(volumes[2]))
    np.testing.assert_allclose(transformer.score(volumes), -model.rmse, rtol=1e-4)


def test_a_grid_search_finds_the_ranks_that_tell_two_groups_apart():
    volumes, labels = textured(24), np.arange(24) % 2
    volumes[labels == 1, 3:5, 3:5, 3:5] += 60
    pipeline = make_pipeline(G3DPCA(), LogisticRegression())
    search = GridSearchCV(pipeline, {"g3dpca__ranks": [(1, 1, 1), (10, 10, 8)]}, cv=3)
    assert search.fit(volumes, labels).best_params_ == {"g3dpca__ranks": (10, 10, 8)}


def test_it_keeps_the_types_that_its_tags_promise():
    for dtype in get_tags(G3DPCA()).transformer_tags.preserves_dtype:
        volumes = textured().astype(dtype)
        transformer = G3DPCA((3, 3, 3)).fit(volumes)
        assert transformer.transform(volumes).dtype == dtype
        assert transformer.n_features_in_ == volumes.shape[1]


def test_a_cohort_cross_validates_as_its_array_does(small_heads):
    cohort, ages = g3d.load_cohort(small_heads), np.arange(6.0)
    pipeline = make_pipeline(G3DPCA((4, 4, 4)), Ridge())
    scores = [cross_val_score(pipeline, each, ages, cv=3) for each in (cohort, np.stack(cohort))]
    np.testing.assert_allclose(*scores, rtol=1e-3)
    assert np.zeros(cohort.shape)[: cohort.shape[0] // 2].shape[1:] == cohort[0].shape[1:]
