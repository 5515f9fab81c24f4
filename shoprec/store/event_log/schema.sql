-- Events are appended and deleted, never updated. A consumer reads incrementally by remembering the last event_no.
begin;

create table events (
    -- The time of receipt in epoch microseconds, raised above every earlier number. It therefore also exceeds a
    -- consumer's cursor after this file was deleted or restored.
    event_no integer primary key autoincrement,
    digest integer not null unique,  -- the idempotency key
    event text not null,
    item_id text not null,
    time integer not null,  -- UTC epoch seconds
    session_id text,
    visitor_id text,
    placement text,
    user_id text,  -- as in shopper_refs.ref
    email text,  -- likewise, so a keyed hash
    order_id text,
    quantity real,
    price real,
    currency text,
    is_trusted integer not null  -- it was sent with the token
);
create index events_by_user on events (user_id) where user_id is not null;
create index events_by_email on events (email) where email is not null;
create index events_by_order on events (order_id) where order_id is not null;
create index clicks_by_visitor on events (visitor_id, time) where event = 'click';

-- The newest webhook delivery of each resource. A newer one replaces the row, with a higher delivery_no.
create table deliveries (
    delivery_no integer primary key,  -- the time of receipt in epoch microseconds, raised above every other number
    platform text not null,
    resource text not null,
    resource_id text not null,
    modified_at integer,
    observed_at real not null,
    version_time integer not null,  -- the modified_at of its order records, which is above that of the replaced row
    is_deletion integer not null,
    order_id text,
    user_id text,  -- this and the following columns become null a week after receipt, if it has been applied
    email text,  -- a keyed hash
    time integer,
    records text,  -- a JSON array
    unique (platform, resource, resource_id)
);
create index queued_deliveries on deliveries (resource, delivery_no) where records is not null;
create index deliveries_by_user on deliveries (user_id) where user_id is not null;
create index deliveries_by_email on deliveries (email) where email is not null;

create table delivery_failures (
    platform text,
    topic text,
    count integer not null,
    failed_at real not null,
    reason text not null,  -- a serialized message
    primary key (platform, topic)
);

-- Every row that can identify a user or an order, for erasure.
create view identified_rows as
select user_id, email, order_id, time from events union all select user_id, email, order_id, time from deliveries;

pragma user_version = 1;
commit;
