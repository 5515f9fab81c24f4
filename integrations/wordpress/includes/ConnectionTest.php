<?php

namespace Shoprec;

/** The connection test. Each result is a level (`success`, `info`, `warning` or `error`) and a message. */
final class ConnectionTest
{
    private const TIMEOUT_SECONDS = 5;
    private const MAX_DELIVERY_DELAY_SECONDS = 15 * MINUTE_IN_SECONDS;

    /** @return array<array{string, string}> */
    public static function runChecks(): array
    {
        $client = Client::fromSettings();
        $status = $client->postJson('wordpress/status', ['url' => Settings::getSiteUrl()], self::TIMEOUT_SECONDS);
        if (is_wp_error($status)) {
            return [['error', $status->get_error_message()]];
        }
        Client::closeCircuit();
        if (empty($status['is_connected'])) {
            return [['error', __('shoprec no longer has this store as a source. Connect again.', 'shoprec')]];
        }
        return [
            ['success', __('shoprec answers and accepts the token.', 'shoprec')],
            ...self::checkSync($status),
            ...self::checkKey($status),
            ...self::checkWebhooks($status),
            ...self::checkLists($client, $status),
            ...self::checkConsent(),
        ];
    }

    private static function checkSync(array $status): iterable
    {
        if ($status['is_syncing']) {
            yield ['info', __('A sync is running. Test again in a minute.', 'shoprec')];
        }
        foreach ($status['faults'] as $fault) {
            yield ['error', $fault];
        }
        if ($status['published_at']) {
            /* translators: 1: a duration, 2: the number of products */
            $format = __('The lists were computed %1$s ago, from %2$s products.', 'shoprec');
            $age = human_time_diff($status['published_at']);
            yield ['success', sprintf($format, $age, number_format_i18n($status['product_count']))];
        } elseif (!$status['is_syncing']) {
            yield ['error', __('shoprec has no lists yet. Choose Sync now.', 'shoprec')];
        }
        if (!$status['is_scheduled']) {
            yield ['warning', __('shoprec\'s scheduler is not running, so the lists may not be refreshed.', 'shoprec')];
        }
    }

    private static function checkKey(array $status): iterable
    {
        if ($status['key_suffix'] === null) {
            yield ['warning', __('Past orders need HTTPS on this site. Enable it and connect again.', 'shoprec')];
        } elseif (Settings::getConnection()['key_id'] && Connection::findKeySuffix() !== $status['key_suffix']) {
            yield ['error', __('shoprec\'s REST API key is no longer valid. Connect again.', 'shoprec')];
        }
    }

    private static function checkWebhooks(array $status): iterable
    {
        foreach (Webhooks::loadWebhooks() as $webhook) {
            if (!$webhook || $webhook->get_status() !== 'active') {
                return yield ['error', __('A webhook was deleted or turned off. Connect again.', 'shoprec')];
            }
            if (wp_specialchars_decode($webhook->get_secret(), ENT_QUOTES) !== $status['webhook_secret']) {
                return yield ['error', __('The webhook secret has changed. Connect again.', 'shoprec')];
            }
        }
        $pingResult = $webhook->deliver_ping();
        $hasOverdueDeliveries = (bool) as_get_scheduled_actions([
            'group' => 'woocommerce-webhooks',
            'status' => 'pending',
            'date' => time() - self::MAX_DELIVERY_DELAY_SECONDS,
            'per_page' => 1,
        ], 'ids');
        if (is_wp_error($pingResult)) {
            /* translators: %s: WooCommerce's error message */
            yield ['error', sprintf(__('Webhooks do not arrive. %s', 'shoprec'), $pingResult->get_error_message())];
        } elseif ($hasOverdueDeliveries) {
            yield ['warning', __('Webhooks are overdue. Check that WP-Cron runs.', 'shoprec')];
        } else {
            yield ['success', __('Webhooks reach shoprec.', 'shoprec')];
        }
    }

    private static function checkLists(Client $client, array $status): iterable
    {
        if ($status['published_at'] && is_wp_error($result = $client->sendGuardedRequest('popular?n=1'))) {
            /* translators: 1: a number of milliseconds, 2: the error message */
            $format = __('A list did not arrive within the %1$d ms that a page waits. %2$s', 'shoprec');
            yield ['warning', sprintf($format, 1000 * Client::getPageTimeout(), $result->get_error_message())];
        }
    }

    private static function checkConsent(): iterable
    {
        if (Settings::getTrackingMode() === 'consent' && !function_exists('wp_has_consent')) {
            yield ['warning', __('The WP Consent API plugin is missing, so nobody is tracked.', 'shoprec')];
        }
    }
}
