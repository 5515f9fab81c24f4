-- Format 1 stored the median price of an item's order lines. With an even count, that can be an amount that nobody paid.
update product_refs set price = null where sightings % 2 = 0 and abs(price - round(price, 2)) > 1e-6;
