"""Determines which stored references belong to one person and to nobody else."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from shoprec.errors import ShoprecError
from shoprec.messages.erasure import ADDRESS_SHARED, GUEST_ID_SHARED
from shoprec.store.identity.users import EMAIL_HASH_PREFIX, UserResolver

GUEST_ID = "0"
MAX_ADDRESSES_PER_ID = 3  # a customer id with more addresses may be a placeholder, such as a point of sale's
MAX_LISTED_IDS = 10


@dataclass(frozen=True)
class Person:
    """A person's stored references, and the linked ones that other people may use too."""

    refs: frozenset[str]
    shared_addresses: frozenset[str]
    shared_ids: frozenset[str]


def build_shared_address_key(ref: str) -> str:
    """Return the tombstone key that marks an address as shared with an erased person. It blocks no import."""
    return f"shared\0{ref}"


def identify_person(resolver: UserResolver, user: str, links: Iterable[tuple[str, str]]) -> Person:
    """Follow `links`, pairs of an address and its holder, from `user`. Raise if `user` may be several people.

    A holder is a customer id, or an address, which holds its MD5 avatar.
    """
    holders, addresses = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    for address, holder in links:
        holders[address].add(holder)
        addresses[holder].add(address)

    def find_owners(refs: Iterable[str]) -> set[str]:
        return {ref for ref in _find_reachable(refs, holders) if not holders.get(ref)}

    aliases = set(resolver.get_stored_aliases(user))
    if GUEST_ID in aliases and len(addresses[GUEST_ID]) > 1:
        raise ShoprecError(GUEST_ID_SHARED(user_id=GUEST_ID))
    owners = find_owners(aliases) - aliases
    shared_ids = {ref for ref in owners if len(addresses[ref]) > (1 if ref == GUEST_ID else MAX_ADDRESSES_PER_ID)}
    owners -= shared_ids
    if len(owners) > 1 or (owners and resolver.find_forgotten(list(map(build_shared_address_key, aliases)))):
        owner_list = ", ".join(sorted(owners)[:MAX_LISTED_IDS]) + ", …" * (len(owners) > MAX_LISTED_IDS)
        raise ShoprecError(ADDRESS_SHARED(user_ids=owner_list))
    identified_refs = aliases | owners
    linked_refs = _find_reachable(identified_refs, addresses)
    shared_addresses = {ref for ref in linked_refs - aliases if find_owners([ref]) - identified_refs - shared_ids}
    return Person(
        frozenset(linked_refs - shared_addresses),
        frozenset(shared_addresses),
        frozenset(ref for ref in shared_ids if not ref.startswith(EMAIL_HASH_PREFIX)),
    )


def _find_reachable(refs: Iterable[str], edges: Mapping[str, set[str]]) -> set[str]:
    reachable_refs, frontier = set[str](), set(refs)
    while frontier:
        reachable_refs |= frontier
        frontier = {neighbor for ref in frontier for neighbor in edges.get(ref, ())} - reachable_refs
    return reachable_refs
