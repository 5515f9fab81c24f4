-- 1 if the product's stars are good although its review texts or tags complain.
alter table item_grades add column overrated integer not null default 0;
