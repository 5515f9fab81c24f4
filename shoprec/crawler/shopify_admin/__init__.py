"""Shopify's Admin GraphQL API: the client, and the sync of products and orders."""
