"""What the stored listings say about a product that a webhook names by its platform id."""

from sqlite3 import Connection

import numpy as np

from shoprec.store.connection import Row, fetch_rows, fetch_value
from shoprec.store.facts.contents import read_contents

REF_SQL = "select ref_no from product_refs where ref = ?1 and name = ''"


class ListingReader:
    """Reads the listings as they are before the deliveries are applied."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._crawls = [contents for contents in read_contents(connection, "listings") if contents.is_crawl]

    def get_listing(self, item_id: str) -> Row:
        """Return the row of `listings` for `item_id`, or an empty row."""
        sql = f"select * from listings where product_ref = ({REF_SQL})"
        return next(iter(fetch_rows(self.connection, sql, item_id)), {})

    def is_item_id(self, item_id: str) -> bool:
        """Return whether a source has used `item_id` as the id of a product, and none as that of a variant."""
        sql = f"{REF_SQL} and not exists (select 1 from alias_rows where alias = ?1 and kind = 'variant')"
        return fetch_value(self.connection, sql, item_id) is not None

    def was_crawled_after(self, item_id: str, epoch_time: float) -> bool:
        """Return whether a crawl that started after `epoch_time` read `item_id`, or found it missing."""
        refs = np.array([fetch_value(self.connection, REF_SQL, item_id) or 0])
        return any(
            crawl.rows.contains(refs)[0] or crawl.removed_rows.contains(refs)[0]
            for crawl in self._crawls
            if (crawl.export_time or 0) > epoch_time
        )
