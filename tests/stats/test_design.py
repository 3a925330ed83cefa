from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from oddsmith.stats.curvature import Curvature
from oddsmith.stats.design import Category, Design


def design_and_matrix(rows, mean=0):
    random = np.random.default_rng(rows)
    dense, weights = [random.normal(mean, 3, rows), random.random(rows) < 0.3], random.random(rows)
    categories = [Category(random.integers(0, width + 1, rows), width) for width in (3, 40)]
    means = [np.average(column, weights=weights) for column in dense]
    centered = [column - mean for column, mean in zip(dense, means, strict=True)]
    standard = [column / np.sqrt(np.average(column**2, weights=weights)) for column in centered]
    indicators = [codes == level for codes, width in categories for level in range(1, width + 1)]
    return Design.standardized(dense, categories, rows, weights), np.column_stack(
        [np.ones(rows), *standard, *indicators]
    )


@pytest.mark.parametrize("rows", [900, 70_001])
@pytest.mark.parametrize("weightings", [1, 9])
@pytest.mark.parametrize(("resident", "mean"), [(True, 1e6), (False, 1e6), (False, 5)])
def test_products_equal_those_of_the_written_out_matrix(rows, weightings, resident, mean):
    design, matrix = design_and_matrix(rows, mean)
    design = design if resident else replace(design, resident=None)
    random = np.random.default_rng(0)
    beta, values = random.normal(size=(2, design.width)), random.random((weightings, rows))
    transposed, grams = design.sweep(lambda b: (b.transposed(values[:, b.rows]), b.packed_grams(values[:, b.rows])))
    np.testing.assert_allclose(design.linear(beta), beta @ matrix.T, atol=1e-8)
    np.testing.assert_allclose(transposed, values @ matrix, atol=1e-5)
    np.testing.assert_allclose(design.unpack(grams)[-1], matrix.T @ (values[-1][:, None] * matrix), atol=1e-5)


def test_eliminating_the_widest_category_first_changes_no_answer():
    design, _ = design_and_matrix(900)
    gram = design.gram()
    curvature = Curvature(gram, design.diagonal_span)
    assert curvature.inverse.root.shape == (46, 6)
    assert curvature.inverse.matrix() == approx(np.linalg.inv(gram))
    assert curvature.solve(np.arange(46.0)) == approx(np.linalg.solve(gram, np.arange(46.0)))
    assert curvature.log_determinant() == approx(np.linalg.slogdet(gram)[1])
