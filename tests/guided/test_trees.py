"""Merge trees against a slow and obvious way to grow them, and the groups that they join."""

from itertools import combinations

import numpy as np
import pytest
from samples import blobs, same_partition
from scipy import sparse

from relcon_dask import RelCon
from relcon_dask.guided import agglomeration, fragments, tree


def summary(links, centres, mass):
    moments = mass[:, None] * np.c_[np.ones((len(mass), 2)), centres]
    return fragments.Summary(np.arange(len(mass)), moments, sparse.csr_array(links))


def slowly(links, centres, mass, votes, cells, linkage):
    """The merges, by scoring every pair afresh from its members at each step."""
    links, mass = links / links.sum(), mass / mass.sum()
    members, merges = {i: [i] for i in range(len(mass))}, []

    def gain(pair):
        a, b = (members[i] for i in pair)
        p, q = mass[a].sum(), mass[b].sum()
        ward = ((mass[a] @ centres[a] / p - mass[b] @ centres[b] / q) ** 2).sum() * p * q / (p + q)
        tie, net = (
            links[np.ix_(a, b)].sum() / links[a].sum() / links[b].sum(),
            votes[np.ix_(a, b)].sum(),
        )
        voted = agglomeration.VOTE * np.sign(net) * (np.sqrt(abs(net) + 2.25) - 1.5)
        return np.log(tie + agglomeration._FAINT) - linkage.ward * np.log(ward) + voted

    while len(members) > 1:
        pairs = list(combinations(members, 2))
        pairs = [(i, j) for i, j in pairs if cells[i] == cells[j]] or pairs
        smallest = min({i for pair in pairs for i in pair}, key=lambda i: mass[members[i]].sum())
        if mass[members[smallest]].sum() < linkage.least / len(members):
            pairs = [pair for pair in pairs if smallest in pair]
        merges.append(best := max(pairs, key=gain))
        members[best[0]] += members.pop(best[1])
    return merges


@pytest.mark.parametrize("linkage", tree.LINKAGES)
@pytest.mark.parametrize("seed", range(8))
def test_each_merge_is_the_best_pair(seed, linkage):
    rng, n = np.random.default_rng(seed), 22
    # Without Ward's cost unlinked pairs tie, so that linkage gets many links.
    links = rng.random((n, n)) * (rng.random((n, n)) < (0.04 if linkage.ward else 0.6))
    given = links + links.T + np.eye(n), rng.normal(size=(n, 3)), rng.dirichlet(np.ones(n))
    votes = tree.votes_between(*rng.integers(n, size=(2, 15 * (seed % 2), 2)), n)
    cells = rng.integers(1 + seed // 2, size=n)
    grown = tree.grow(summary(*given), linkage, votes, cells)
    np.testing.assert_array_equal(grown.merges, slowly(*given, votes.toarray(), cells, linkage))
    assert same_partition(grown.cuts([len(set(cells))])[0], cells)


def test_fragments_that_lie_near_another_cluster_go_back_to_the_one_they_are_linked_to():
    rng, y = np.random.default_rng(0), np.arange(3000) % 30
    misplaced = np.where(np.arange(3000) < 150, (y + 1) % 30, y)
    centres = 5 * rng.normal(size=(30, 128))[misplaced] + rng.normal(size=(3000, 128))
    source = np.repeat(np.arange(3000), 8)
    classes = np.c_[np.tile(y[:, None], 7), misplaced].ravel()
    links = sparse.csr_array(
        (np.ones(24000), (source, classes + 30 * rng.integers(100, size=24000)))
    )
    given = summary(links + links.T, centres, np.ones(3000))

    def mixed(group):
        return len(np.unique(np.c_[group, y], axis=0)) - len(set(group))

    assert mixed(fragments.coarsen(given, fragments.groups_needed(given, None))[1]) > 5
    groups, group, early, trees = tree.groups_and_trees(given, None)
    assert mixed(group) == 0
    np.testing.assert_array_equal(groups.mass, np.bincount(group))
    assert len(early) == 3000 - len(groups.ids)
    merges = np.r_[early, np.zeros((len(groups.ids) - 1, 2), int)]
    assert same_partition(tree.leaves_cut(merges, len(groups.ids)), group)
    assert any(same_partition(each.cuts([30])[0][group], y) for each in trees)


def test_a_finer_cut_splits_segments_at_their_own_gaps():
    x, y = blobs(4, 400)
    x[y >= 2, 0] += 300
    assert same_partition(RelCon(n_clusters=2).fit(x).cut(4), y)
