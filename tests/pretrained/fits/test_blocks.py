import numpy as np

from kerasimpute.pretrained.fits.blocks import LENGTH_STEP, cut_into_blocks


def test_blocks_are_run_without_their_padding_and_come_back_in_order():
    edges = np.cumsum([0, 300, 5, 290, 120, 300, 7])
    values = np.random.default_rng(0).normal(size=(edges[-1], 2))
    blocks, padding = cut_into_blocks(values, None, edges), []

    def doubled(part):
        padding.append(np.isnan(part[..., 0]).sum(axis=1).max())
        return 2 * np.nan_to_num(part)

    result = blocks.unpadded(doubled, blocks.values)
    assert result.shape == blocks.values.shape
    np.testing.assert_array_equal(result[blocks.inside], 2 * values)
    assert max(padding) < LENGTH_STEP
