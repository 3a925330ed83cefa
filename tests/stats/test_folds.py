import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.model_selection import TimeSeriesSplit

from oddsmith.stats.folds import UNTESTED, cut_periods, deal, deal_counts, deal_groups

quick = settings(max_examples=60, derandomize=True, deadline=None)
SIZES = st.lists(st.integers(1, 40), min_size=2, max_size=12)


@quick
@given(SIZES, st.integers(2, 9))
def test_folds_are_even_in_all_and_by_class(sizes, folds):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    dealt = deal(labels, folds, np.random.default_rng(0))
    counts = np.array([np.bincount(dealt[labels == label], minlength=folds) for label in range(len(sizes))])
    assert np.ptp(counts, axis=1).max() <= 1
    assert np.ptp(counts.sum(axis=0)) <= 1


@quick
@given(SIZES, st.floats(0.05, 0.95))
def test_a_holdout_takes_its_share_of_each_class(sizes, share):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    held = deal(labels, share, np.random.default_rng(0)) != UNTESTED
    assert abs(held.sum() - share * len(labels)) <= 0.5 + 1e-9
    assert np.abs(np.bincount(labels, held) - share * np.array(sizes)).max() <= 1


@quick
@given(SIZES, st.integers(2, 9), st.integers(0, 9))
def test_no_fold_of_groups_is_empty(sizes, folds, seed):
    assume(folds <= len(sizes))
    random, groups = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    assert set(deal_groups(groups, random.integers(0, 3, len(groups)), None, folds, random)) == set(range(folds))


def test_groups_spread_a_rare_class_and_balance_the_rest():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(200), random.integers(1, 30, 200))
    labels = (groups < 5).astype(int)
    dealt = deal_groups(groups, labels, None, 5, random)
    assert sorted(dealt[:5]) == list(range(5))
    assert np.ptp(np.bincount(dealt[groups][labels == 0])) < 10


@pytest.mark.parametrize(("folds", "shares"), [(4, [0.25] * 4), (0.2, [0.2, 0.8])])
def test_counts_are_dealt_whole_and_evenly(folds, shares):
    counts = np.array([10**12, 1, 7])
    rows, _, copies = deal_counts(counts, folds, np.random.default_rng(0))
    assert np.bincount(rows, copies).tolist() == counts.tolist()
    assert copies[rows == 0] / 10**12 == pytest.approx(shares, abs=1e-5)


@pytest.mark.parametrize(("rows", "folds"), [(6, 5), (100, 3), (103, 10)])
def test_distinct_times_are_cut_as_scikit_learn_cuts_them(rows, folds):
    cut = cut_periods(np.ones(rows), folds)
    expected = [test.tolist() for _, test in TimeSeriesSplit(folds).split(np.arange(rows))]
    assert [np.flatnonzero(cut == fold).tolist() for fold in range(folds)] == expected


@quick
@given(SIZES, st.integers(2, 9))
def test_every_fold_gets_a_period_in_order(sizes, folds):
    assume(folds < len(sizes))
    cut = cut_periods(np.array(sizes, float) ** 2, folds).tolist()
    assert (sorted(cut), set(cut)) == (cut, {UNTESTED, *range(folds)})
