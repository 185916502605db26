from hypothesis import given
from hypothesis import strategies as st

from assurance.ledger import Ledger, merkle
from assurance.model.entries.operation import SwitchEntry
from tests.support import rfc9162
from tests.support.ledgers import sql

trees = st.lists(st.binary(max_size=8), min_size=1, max_size=70, unique=True)


@given(st.lists(st.binary(max_size=8), max_size=70))
def test_the_root_is_the_references_after_every_append(leaves):
    frontier = merkle.Frontier()
    assert frontier.root() == rfc9162.mth([])
    for size, leaf in enumerate(leaves, 1):
        frontier.append(leaf)
        assert frontier.root() == rfc9162.mth(leaves[:size])


@given(trees, st.data())
def test_a_proof_is_the_references_and_proves_only_its_own_leaf_and_place(leaves, data):
    size, root = len(leaves), rfc9162.mth(leaves)
    index = data.draw(st.integers(0, size - 1))
    proof = rfc9162.path(index, leaves)
    assert [rfc9162.mth(leaves[start:end]) for start, end in merkle.inclusion_path(index, size)] == proof
    assert merkle.proves_inclusion(leaves[index], index, size, proof, root)
    assert not merkle.proves_inclusion(leaves[index] + b"x", index, size, proof, root)
    assert not merkle.proves_inclusion(leaves[index], index, size, [*proof, root], root)
    for other in {-1, index - 1, index + 1, size}:
        assert not merkle.proves_inclusion(leaves[index], other, size, proof, root)


def test_stored_hashes_give_the_references_roots_and_proofs_at_every_size(location):
    with Ledger(create=True) as ledger:
        for count in (1, 2, 13, 17):
            entries = [SwitchEntry(stopped=False, author="operator")] * count
            ledger.write(lambda transaction, entries=entries: [transaction.append(one) for one in entries])
        leaves = [bytes(body) for (body,) in sql("SELECT body FROM ledger_entries ORDER BY idx")]
        with ledger.read() as view:
            assert view.checkpoint().root == rfc9162.mth(leaves)
            for size in range(1, len(leaves) + 1):
                assert view.frontier_at(size).root() == rfc9162.mth(leaves[:size])
                assert view.proofs(range(size), size) == {
                    m: rfc9162.path(m, leaves[:size]) for m in range(size)
                }
