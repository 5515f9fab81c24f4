<?php

namespace Shoprec;

use WC_Order;

/** Links each order to the visitor who placed it. The checkout never waits for shoprec. */
final class Orders
{
    public const META_KEY = '_shoprec_visit';
    public const REPORT_ACTION = 'shoprec_report_order';

    private const MAX_ATTEMPT_COUNT = 12; // with doubling delays, about a day and a half
    private const MAX_BATCH_LENGTH = 100;
    private const UNPLACED_STATUSES = ['pending', 'failed', 'cancelled', 'refunded', 'checkout-draft', 'trash'];

    public static function addHooks(): void
    {
        add_action('woocommerce_checkout_order_created', [self::class, 'saveVisit']);
        add_action('woocommerce_store_api_checkout_order_processed', [self::class, 'saveVisit']);
        add_action('woocommerce_order_status_changed', [self::class, 'scheduleReport'], 10, 4);
        add_action(self::REPORT_ACTION, [self::class, 'reportOrder'], 10, 2);
    }

    /** Keep the visit until the order is paid, which may happen in a payment gateway's request, without the cookie. */
    public static function saveVisit(WC_Order $order): void
    {
        $visit = Visit::fromCookie();
        if ($visit->visitorId) {
            $fields = ['visitor_id' => $visit->visitorId, 'session_id' => $visit->sessionId, 'time' => gmdate('c')];
            $order->update_meta_data(self::META_KEY, $fields);
            $order->save_meta_data();
        }
    }

    public static function scheduleReport($orderId, $oldStatus, $newStatus, $order): void
    {
        if ($order->get_meta(self::META_KEY) && !in_array($newStatus, self::UNPLACED_STATUSES, true)) {
            as_enqueue_async_action(self::REPORT_ACTION, [$orderId, 1], 'shoprec');
        }
    }

    /** Send a `purchase` event per line, then delete the visit from the order. A repeated event counts once. */
    public static function reportOrder($orderId, $attemptNumber): void
    {
        $order = wc_get_order($orderId);
        if (!$order || !$order->get_meta(self::META_KEY) || $order->has_status(self::UNPLACED_STATUSES)) {
            return;
        }
        $events = array_slice(self::buildEvents($order), 0, self::MAX_BATCH_LENGTH);
        $result = $events ? Client::fromSettings()->postJson('events', $events) : [];
        if (is_wp_error($result) && $result->get_error_code() !== 400 && $attemptNumber < self::MAX_ATTEMPT_COUNT) {
            $retryTime = time() + MINUTE_IN_SECONDS * 2 ** ($attemptNumber - 1);
            as_schedule_single_action($retryTime, self::REPORT_ACTION, [$orderId, $attemptNumber + 1], 'shoprec');
            return;
        }
        if (is_wp_error($result)) {
            $message = "Order $orderId was not linked to its visitor. {$result->get_error_message()}";
            wc_get_logger()->error($message, ['source' => 'shoprec']);
        }
        $order->delete_meta_data(self::META_KEY);
        $order->save_meta_data();
    }

    private static function buildEvents(WC_Order $order): array
    {
        $events = [];
        foreach ($order->get_items() as $lineId => $line) {
            if ($line->get_product_id() && $line->get_quantity() > 0) {
                $events[] = $order->get_meta(self::META_KEY) + [
                    'event' => 'purchase',
                    'event_id' => "woocommerce-{$order->get_id()}-$lineId",
                    'order_id' => (string) $order->get_id(),
                    'item_id' => (string) $line->get_product_id(), // a variation's parent
                    'user_id' => (string) $order->get_customer_id(),
                    'email' => $order->get_billing_email(),
                    'quantity' => $line->get_quantity(),
                    'price' => max((float) $line->get_total(), 0) / $line->get_quantity(),
                    'currency' => $order->get_currency(),
                ];
            }
        }
        return $events;
    }
}
