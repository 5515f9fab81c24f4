-- Shopify's webhooks report a quantity of 0 for a variant whose inventory is not tracked, and do not say so.
alter table listings add column has_untracked_variant integer;
alter table replaced_listings add column has_untracked_variant integer;
