"""A pipeline as Halide 21 printed it, for the target `x86-64-linux-no_runtime-no_bounds_query`:

across[x, y] = (image[x, y] + image[x + 1, y]) * gain
smooth[x, y] = across[x, y] * across[x, y + 1]
smooth.parallel(y, 4).vectorize(x, 4)
"""

from pathlib import Path

import numpy as np
import pytest

import enzbench as ez
from tests.transforms.parallel.comparison import eagerly
from tests.transforms.parallel.races import watching

TEXT = Path(__file__).with_name("halide_smooth.ll").read_text(encoding="utf-8")


@pytest.mark.filterwarnings("error")
def test_its_gradient_where_the_last_tiles_overlap_their_neighbours(monkeypatch):
    smooth = ez.compile(TEXT, "llvm").smooth_arrays

    def energy(image, gain):
        out = np.zeros((10, 7))
        smooth(image, gain, out)
        return (out**2).sum()

    def in_numpy(image, gain):
        across = (image[:, :-1] + image[:, 1:]) * gain
        return ((across[:-1] * across[1:]) ** 2).sum()

    image = np.random.default_rng(0).normal(size=(11, 8))
    with eagerly(), watching() as watcher:
        by_image, by_gain = ez.grad(energy, (0, 1), threads=3)(image, 1.5)
    np.testing.assert_allclose(by_image, ez.grad(in_numpy)(image, 1.5), rtol=1e-10)
    assert by_gain == pytest.approx(4 * in_numpy(image, 1.5) / 1.5)
    assert watcher.most_shares == 3
    assert not [race for race in watcher.races if "adjoint" in race], "only equal stores may meet"
    with pytest.raises(ValueError, match="access out of bounds"):
        smooth(image, 1.5, np.zeros((11, 7)))
