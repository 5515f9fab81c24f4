-- How certain it is that a mention is the reviewer's verdict on its aspect. The most certain are quoted.
alter table mentions add column certainty real not null default 0;

-- A checksum of the title and category that a product's reviews were analyzed with.
create table analyzed_names (product_ref integer primary key, checksum integer not null);
