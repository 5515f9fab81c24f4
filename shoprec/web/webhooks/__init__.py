"""`POST /webhooks/…`: signed deliveries from WooCommerce and Shopify."""
