-- What the dashboard searches, sorts and filters by, so that no page reads every event or review.

-- Rebuilt with `products`, by store/search_index.py. Both columns are folded.
create table search_index (
    product_no integer primary key,
    text text not null,  -- the title, brand and categories
    codes text not null  -- the id and the SKUs, each between two line feeds
);

-- The units bought less those refunded, as of the published run. An item that was never bought has no row.
create table item_sales (product_no integer primary key, units_sold real not null);

create index mentions_complaints on mentions (opinion_no, review_no) where intensity < 0;
