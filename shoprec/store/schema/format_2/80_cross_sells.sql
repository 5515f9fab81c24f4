-- 1 if different buyers ordered the pair together, which a cross-sell requires. Null until the next run.
alter table together_lists add column several_buyers integer;
alter table suspended_together_lists add column several_buyers integer;
