"""Keeps the app's webhook subscriptions. Shopify deletes one whose deliveries fail for four hours."""

from shoprec.crawler.shopify_admin.client import AdminClient, ShopifyError, check_user_errors
from shoprec.crawler.shopify_admin.queries import PAGE_INFO
from shoprec.messages import shopify as messages
from shoprec.platforms.shopify_webhooks import TOPICS

WEBHOOK_PATH = "/webhooks/shopify"
LIST_QUERY = f"""query Subscriptions($after: String) {{
    webhookSubscriptions(first: 100, after: $after) {{ nodes {{ id topic uri }} {PAGE_INFO} }}
}}"""
CREATE_MUTATION = """mutation Subscribe($topic: WebhookSubscriptionTopic!, $uri: String!) {
    webhookSubscriptionCreate(topic: $topic, webhookSubscription: {uri: $uri, format: JSON}) { userErrors { message } }
}"""
DELETE_MUTATION = "mutation Unsubscribe($id: ID!) { webhookSubscriptionDelete(id: $id) { userErrors { message } } }"


def update_subscriptions(
    client: AdminClient, public_url: str | None, previous_url: str | None, has_orders: bool
) -> None:
    """Subscribe `public_url` to the topics that it lacks, and unsubscribe `previous_url` if that differs.

    Other subscriptions stay, since another program may use the same app.
    """
    if public_url and not public_url.startswith("https://"):
        raise ShopifyError(messages.WEBHOOKS_NEED_HTTPS())
    if public_url and not client.source.client_secret_env:
        raise ShopifyError(messages.WEBHOOKS_NEED_SECRET())
    uri, previous_uri = (url and url + WEBHOOK_PATH for url in (public_url, previous_url))
    subscriptions = list(client.iterate_nodes(LIST_QUERY, ["webhookSubscriptions"]))
    existing_topics = {subscription["topic"] for subscription in subscriptions if subscription["uri"] == uri}
    for topic in (name.replace("/", "_").upper() for name in TOPICS if uri):
        if topic not in existing_topics and (has_orders or topic.startswith("PRODUCTS")):
            check_user_errors(client.execute_query(CREATE_MUTATION, topic=topic, uri=uri)["webhookSubscriptionCreate"])
    for subscription in subscriptions:
        if subscription["uri"] == previous_uri != uri:
            check_user_errors(client.execute_query(DELETE_MUTATION, id=subscription["id"])["webhookSubscriptionDelete"])
