import numpy as np
import pytest

from boxscore import InputError
from boxscore.generation import feature_statistics, kid, mmd
from generation.samples import features


@pytest.mark.parametrize(("subsets", "size"), [(100, 30), (3, 20)], ids=["shared", "one by one"])
@pytest.mark.parametrize(("dtype", "tolerance"), [("f8", 1e-13), ("f4", 1e-6)])
def test_agreement_with_torch_fidelity(simd_target, monkeypatch, subsets, size, dtype, tolerance):
    reference = pytest.importorskip("torch_fidelity.metric_kid")
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(mmd, "BLOCK", 16)
    a, b = features(90, 24).astype(dtype), features(70, 24, seed=1).astype(dtype)
    expected = reference.kid_features_to_metric(
        torch.tensor(a), torch.tensor(b), kid_subsets=subsets, kid_subset_size=size, verbose=False
    )
    ours = kid(a, b, subsets=subsets, subset_size=size).metrics
    assert list(ours.values()) == pytest.approx(list(expected.values()), abs=tolerance)


def test_subsets_shrink_to_the_smaller_set_and_the_estimate_can_be_negative():
    samples = [[0.0], [1.0]]
    result = kid(samples, samples)
    assert result.metrics == {"KID": 1 + 1 - 2 * (1 + 1 + 1 + 8) / 4, "KID_std": 0}
    assert result.protocol["subset_size"] == 2


def test_layout_and_mixed_precision_change_nothing():
    a, b = features(40, 6).astype(np.float32), features(30, 6, seed=1)
    expected = kid(a.astype(float), b, subsets=3, subset_size=9).metrics
    assert kid(a, np.asfortranarray(b), subsets=3, subset_size=9).metrics == expected


def test_the_features_that_clean_fid_saves(tmp_path):
    a, b = features(20, 4), features(20, 4, seed=1)
    np.savez_compressed(tmp_path / "kid.npz", feats=a)
    assert kid(tmp_path / "kid.npz", b).metrics == kid(a, b).metrics


def test_bad_input_is_named():
    a = features(20, 4)
    with pytest.raises(InputError, match="features_b holds only statistics"):
        kid(a, feature_statistics(a))
    with pytest.raises(InputError, match="got 4 and 3"):
        kid(a, a[:, :3])
    for option in ({"subsets": 0}, {"subset_size": 1}, {"seed": 2**32}):
        with pytest.raises(InputError, match=next(iter(option))):
            kid(a, a, **option)
