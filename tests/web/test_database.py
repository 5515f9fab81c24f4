import asyncio

from shoprec.web.api.database import DatabaseReader


def test_shared_transaction_ends_before_a_later_request(published_shop):
    reader = DatabaseReader(published_shop.database)

    async def get_popular_ids():
        reader.begin_shared_transaction()
        with reader.open_lookup() as lookup:
            return [row["item_id"] for row in lookup.recommend(popular=True)]

    async def hide_between_requests():
        first, second = await asyncio.gather(get_popular_ids(), get_popular_ids())
        assert first == second
        published_shop.hide(first[0])
        assert first[0] not in await asyncio.create_task(get_popular_ids())

    asyncio.run(hide_between_requests())
    with reader.open_transaction() as connection:
        pass
    assert not connection.in_transaction
    reader.close_connection()
