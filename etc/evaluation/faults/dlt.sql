-- The API turns a charge's `discount` object into a `discounts` list. dlt gives the list a table of its own, and leaves
-- the object's columns null.
--
-- Each load merges the charges since the day before yesterday, so all of those change shape at once. Needs
-- temp.clock(now integer).

begin;

create table charges__discounts (
    code text,
    amount integer, -- cents
    _dlt_root_id text,
    _dlt_parent_id text,
    _dlt_list_idx integer,
    _dlt_id text
);

create temp view merged as
select * from charges where created_at >= (select date(now, 'unixepoch', '-2 days') from temp.clock);

-- One charge in four shows its loyalty credit as an item of its own, so reading the first item is not enough.
with
discounted as (
    select *, case when id % 4 = 0 then 200 else 0 end as credit from merged where discount__amount is not null
),

items(parent, position, code, amount) as (
    select _dlt_id, 0, discount__code, discount__amount - credit from discounted
    union all
    select _dlt_id, 1, 'LOYALTY', credit from discounted where credit > 0
)

insert into charges__discounts
select code, amount, parent, parent, position, parent || '-' || position from items;

update charges
set
    discount__code = null,
    discount__amount = null,
    _dlt_load_id = (select now || '.0' from temp.clock)
where id in (select id from merged);

commit;
