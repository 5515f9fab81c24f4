"""The three-way merge of a store's list, its state after the last push, and the recommendations."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Provenance:
    """Who added each entry of a list, as of the last push. It is stored with the product, so the names are fixed."""

    pushed: frozenset[int] = frozenset()
    chosen: frozenset[int] = frozenset()  # added by the owner
    removed: frozenset[int] = frozenset()  # removed by the owner, and not pushed again
    cleared: bool = False  # the owner removed several entries and left none, so nothing is pushed


@dataclass(frozen=True)
class ListState:
    """The product ids in one list of one product. `entries` may have been edited since `provenance` was stored."""

    entries: tuple[int, ...] = ()
    provenance: Provenance = field(default_factory=Provenance)


def apply_owner_edits(state: ListState, parent_ids: Mapping[int, int]) -> ListState:
    """Attribute every difference between `state.entries` and `state.provenance` to the owner.

    `parent_ids` maps the id of each existing product or variation to its product. A deleted one is no removal.
    """
    entries, previous = frozenset(state.entries), state.provenance
    missing_ids = {entry for entry in (previous.pushed | previous.chosen) - entries if entry in parent_ids}
    provenance = Provenance(
        pushed=previous.pushed & entries,
        chosen=entries - previous.pushed,
        removed=(previous.removed | missing_ids) - entries,
        cleared=not entries and (previous.cleared or len(missing_ids) > 1),
    )
    return replace(state, provenance=provenance)


def select_entries(
    provenance: Provenance,
    candidates: Sequence[int],
    length: int,
    parent_ids: Mapping[int, int],
    pinned_ids: Collection[int],
    rank_tolerance: int,
) -> list[int]:
    """Return the `candidates`, in order, that fill a list up to `length` and that the owner neither chose nor removed.

    A pushed entry up to `rank_tolerance` ranks past the cutoff yields only to the first or a pinned candidate.
    """
    excluded_ids = {parent_ids.get(entry, entry) for entry in provenance.chosen | provenance.removed}
    free_count = 0 if provenance.cleared else max(length - len(provenance.chosen), 0)
    allowed_ids = [entry for entry in candidates if entry not in excluded_ids][: free_count + rank_tolerance]
    required_ids = [entry for entry in allowed_ids if entry == allowed_ids[0] or entry in pinned_ids]
    retained_ids = [entry for entry in allowed_ids if entry in provenance.pushed]
    selected_ids = list(dict.fromkeys([*required_ids, *retained_ids, *allowed_ids]))[:free_count]
    return [entry for entry in allowed_ids if entry in selected_ids]


def merge_list(state: ListState, pushed: Sequence[int]) -> ListState:
    """Replace the pushed entries, unless only their order differs. The owner's entries keep their indexes."""
    provenance = state.provenance
    if set(pushed) == provenance.pushed:
        return state
    remaining = iter(pushed)
    slots = [entry if entry in provenance.chosen else next(remaining, None) for entry in state.entries]
    entries = tuple(entry for entry in (*slots, *remaining) if entry is not None)
    return ListState(entries, replace(provenance, pushed=frozenset(pushed)))


def recover_list(state: ListState, before_write: ListState) -> ListState:
    """Restore the provenance of `before_write` unless the entries show an effect of that unconfirmed write.

    A store saves the provenance no later than the entries, and may fail in between.
    """
    entries, pushed = set(state.entries), state.provenance.pushed
    added_ids = pushed - set(before_write.entries)
    dropped_ids = before_write.provenance.pushed.intersection(before_write.entries) - pushed
    was_applied = added_ids & entries or dropped_ids - entries
    return state if was_applied else replace(state, provenance=before_write.provenance)
