import numpy as np
from reference import textured
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import g3dpca_napari as g3d
from g3dpca_napari.model.transformer import G3DPCA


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
