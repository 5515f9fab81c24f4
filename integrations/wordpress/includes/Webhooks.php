<?php

namespace Shoprec;

use WC_Webhook;

/** The WooCommerce webhooks that send changed orders and products to shoprec. */
final class Webhooks
{
    private const PATH = '/webhooks/woocommerce';
    private const TIMEOUT_SECONDS = 5;
    private const IMMEDIATE_TIMEOUT_SECONDS = 1;
    private const MAX_IMMEDIATE_DELIVERY_COUNT = 3; // per PHP request, so that a bulk edit stays fast
    private const RESOURCES = ['order', 'product'];
    private const EVENTS = ['created', 'updated', 'deleted', 'restored'];
    private const ORDER_FIELDS = [
        'id', 'status', 'currency', 'customer_id', 'date_created_gmt', 'date_modified_gmt', 'line_items', 'refunds',
    ];

    /** @var int[] The products whose stock status this request has changed. */
    private static array $changedProductIds = [];

    public static function addHooks(): void
    {
        add_action('woocommerce_product_set_stock_status', [self::class, 'noteStockChange']);
        add_filter('woocommerce_webhook_should_deliver', [self::class, 'filterDelivery'], 10, 2);
        add_filter('woocommerce_webhook_payload', [self::class, 'removePersonalData'], 10, 4);
        add_filter('http_request_args', [self::class, 'allowDeliveryUrl'], 10, 2);
        add_action('woocommerce_webhook_delivery', [self::class, 'reactivateWebhook'], 10, 5);
    }

    /** @return int[] */
    public static function createWebhooks(string $serverUrl, string $secret): array
    {
        $webhookIds = [];
        foreach (self::RESOURCES as $resource) {
            foreach (self::EVENTS as $event) {
                $webhook = new WC_Webhook();
                $webhook->set_props([
                    'name' => "shoprec $resource.$event",
                    'topic' => "$resource.$event",
                    'delivery_url' => $serverUrl . self::PATH,
                    'secret' => htmlspecialchars($secret), // WooCommerce decodes HTML entities before it signs
                    'user_id' => get_current_user_id(),
                    'api_version' => 'wp_api_v3',
                    'status' => 'active',
                ]);
                $webhookIds[] = $webhook->save();
            }
        }
        return $webhookIds;
    }

    public static function deleteWebhooks(): void
    {
        global $wpdb;
        foreach (self::getIds() as $webhookId) {
            if (!function_exists('wc_get_webhook')) { // WooCommerce may be inactive during an uninstall
                $wpdb->delete("{$wpdb->prefix}wc_webhooks", ['webhook_id' => $webhookId]);
            } elseif ($webhook = wc_get_webhook($webhookId)) {
                $webhook->delete(true);
            }
        }
    }

    public static function setStatus(string $status): void
    {
        foreach (function_exists('wc_get_webhook') ? array_filter(self::loadWebhooks()) : [] as $webhook) {
            $webhook->set_props(['status' => $status, 'pending_delivery' => false]);
            $webhook->save();
        }
    }

    /** @return array<WC_Webhook|null> A deleted webhook is null. */
    public static function loadWebhooks(): array
    {
        return array_map('wc_get_webhook', self::getIds());
    }

    public static function noteStockChange($productId): void
    {
        self::$changedProductIds[] = (int) $productId;
        add_action('shutdown', [self::class, 'deliverStockChanges']);
    }

    /** WooCommerce's queue can take a minute, so a change of stock status is also delivered at once. */
    public static function deliverStockChanges(): void
    {
        $isUpdateWebhook = static fn ($webhook) => $webhook && $webhook->get_topic() === 'product.updated';
        $webhook = Settings::isConnected() ? current(array_filter(self::loadWebhooks(), $isUpdateWebhook)) : null;
        $productIds = array_slice(array_unique(self::$changedProductIds), 0, self::MAX_IMMEDIATE_DELIVERY_COUNT);
        foreach ($productIds as $productId) {
            $isHealthy = $webhook && $webhook->get_status() === 'active' && !$webhook->get_failure_count();
            if ($isHealthy && get_post_status($productId) === 'publish') {
                $webhook->set_pending_delivery(false); // skips the ping
                $webhook->deliver($productId);
            }
        }
    }

    public static function filterDelivery($shouldDeliver, $webhook)
    {
        return $shouldDeliver && (!self::isOwnWebhook($webhook->get_id()) || Settings::isConnected());
    }

    /** Of the buyer, send only the customer id and the e-mail address. */
    public static function removePersonalData($payload, $resource, $resourceId, $webhookId)
    {
        if ($resource !== 'order' || !isset($payload['line_items']) || !self::isOwnWebhook($webhookId)) {
            return $payload;
        }
        $order = wp_array_slice_assoc($payload, self::ORDER_FIELDS);
        $order['billing'] = ['email' => $payload['billing']['email'] ?? ''];
        foreach (array_keys($order['line_items']) as $index) {
            unset($order['line_items'][$index]['meta_data']); // may hold a gift message or an engraving
        }
        return $order;
    }

    /** WooCommerce refuses port 8000 and private addresses. Lift that for shoprec's delivery URL alone. */
    public static function allowDeliveryUrl($arguments, $url)
    {
        if (Settings::isConnected() && $url === Settings::getConnection()['url'] . self::PATH) {
            $timeout = doing_action('shutdown') ? self::IMMEDIATE_TIMEOUT_SECONDS : self::TIMEOUT_SECONDS;
            return ['reject_unsafe_urls' => false, 'redirection' => 0, 'timeout' => $timeout] + $arguments;
        }
        return $arguments;
    }

    /** WooCommerce disables a webhook after seven failures, so an outage would end the deliveries for good. */
    public static function reactivateWebhook($arguments, $response, $duration, $resourceId, $webhookId): void
    {
        $webhook = self::isOwnWebhook($webhookId) ? wc_get_webhook($webhookId) : null;
        if ($webhook && $webhook->get_status() === 'disabled') {
            $webhook->set_props(['status' => 'active', 'failure_count' => 1, 'pending_delivery' => false]);
            $webhook->save();
        }
    }

    private static function isOwnWebhook($webhookId): bool
    {
        return in_array((int) $webhookId, self::getIds(), true);
    }

    /** @return int[] */
    private static function getIds(): array
    {
        return Settings::getConnection()['webhook_ids'] ?? [];
    }
}
