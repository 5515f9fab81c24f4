"""A webhook delivery, reduced to the records that it states."""

from dataclasses import dataclass
from typing import Literal

from shoprec.records.source import Record

Platform = Literal["WooCommerce", "Shopify"]
Resource = Literal["product", "order", "refund"]


@dataclass(frozen=True)
class Delivery:
    """One version of one resource. Versions are ordered by `modified_at`, then by `observed_at`."""

    platform: Platform
    resource: Resource
    resource_id: str
    records: list[Record]
    modified_at: int | None  # by the platform's clock. None compares equal to any value
    observed_at: float  # the epoch time at which the resource was in this state
    is_deletion: bool = False  # `records` is then empty
    is_restoration: bool = False  # it supersedes a deletion, whatever its `modified_at`
    parent_id: str | None = None  # for a refund, the `resource_id` of its order


def get_source_name(platform: str) -> str:
    """Return the source of the facts that arrive by the webhooks of `platform`."""
    return f"{platform} webhooks"
