from hypothesis import given, settings
from hypothesis import strategies as st

from shoprec.push.merge import ListState, Provenance, apply_owner_edits
from shoprec.push.plan import RANK_TOLERANCE, PushPlan
from shoprec.push.products import decode_lists, encode_provenance

PARENT_IDS = {product_id: product_id for product_id in range(8)}
LENGTH = 3
IDS = st.lists(st.sampled_from(list(PARENT_IDS)), unique=True)


def push_list(state, candidates):
    """Return the state after a push, as the next push reads it. Without `candidates`, undo."""
    plan = PushPlan(PARENT_IDS, {"similar": {9: candidates}} if candidates else {}, {"similar": LENGTH})
    lists = plan.build_lists(9, {"similar": state})
    return decode_lists({"similar": lists["similar"].entries}, encode_provenance(lists))["similar"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(IDS, st.lists(st.tuples(IDS.filter(bool), st.sets(st.integers(0, 7), max_size=2)), max_size=6))
def test_any_history_of_edits_and_pushes(initial_entries, steps):
    state, chosen, removed = ListState(tuple(initial_entries)), initial_entries, set()
    for candidates, toggled_ids in steps:
        state = push_list(state, candidates)
        assert push_list(state, candidates) == state
        assert [entry for entry in state.entries if entry in chosen] == chosen
        assert len(set(state.entries)) == len(state.entries)
        allowed_ids = [entry for entry in candidates if entry not in {*chosen, *removed}]
        top_ids = [] if state.provenance.cleared else allowed_ids[: max(LENGTH - len(chosen), 0)]
        pushed_ids = set(state.entries) - set(chosen)
        assert len(pushed_ids) == len(top_ids)
        assert set(top_ids[:1]) <= pushed_ids <= set(allowed_ids[: len(top_ids) + RANK_TOLERANCE])

        added_ids = sorted(toggled_ids - set(state.entries))
        removed = (removed | toggled_ids) - set(added_ids)
        chosen = [entry for entry in chosen if entry not in toggled_ids] + added_ids
        entries = [entry for entry in state.entries if entry not in toggled_ids] + added_ids
        state = ListState(tuple(entries), state.provenance)
    assert list(push_list(state, None).entries) == chosen


def test_small_change_of_rank_changes_nothing():
    state = push_list(ListState(), [1, 2, 3, 4])
    assert push_list(state, [3, 4, 5, 6, 7, 2, 1]) == state
    assert push_list(state, [3, 4, 5, 6, 7, 0, 2, 1]).entries == (3, 4, 2)
    assert push_list(state, [4, 5, 3, 2, 1]).entries == (4, 3, 2)


def test_deleted_products_are_no_removal():
    state = ListState((), Provenance(pushed=frozenset({98, 99})))
    assert apply_owner_edits(state, PARENT_IDS) == ListState()


def test_cleared_list_is_filled_again_once_the_owner_adds_an_entry():
    state = push_list(ListState((), Provenance(pushed=frozenset({1, 2}))), [1, 2, 3])
    assert state.entries == ()
    assert push_list(ListState((7,), state.provenance), [1, 2, 3]).entries == (7, 3)
