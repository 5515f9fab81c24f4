<?php

namespace Shoprec;

use WP_Error;

/** Connecting and disconnecting: the REST API key, shoprec's source and the webhooks. */
final class Connection
{
    /** Replace the connection. After an error the previous one is intact. A blank `$token` keeps the stored one. */
    public static function connectStore(string $address, string $token, bool $canWrite): ?WP_Error
    {
        $previous = Settings::getConnection();
        $url = self::parseAddress($address);
        if (is_wp_error($url)) {
            return $url;
        }
        $isSameServer = $url === ($previous['url'] ?? null);
        if ($token === '' && $isSameServer) {
            $token = $previous['token'];
        }
        if (!preg_match('/^[!-~]+$/D', $token)) {
            return new WP_Error('token', __('Enter the token from the dashboard or `shoprec token`.', 'shoprec'));
        }
        [$keyId, $key] = self::createKey($canWrite);
        $client = new Client($url, $token);
        $result = $client->postJson('wordpress/connect', ['url' => Settings::getSiteUrl(), 'key' => $key]);
        if (!is_wp_error($result) && !is_string($result['webhook_secret'] ?? null)) {
            $result = new WP_Error('address', __('The server at this address is not shoprec.', 'shoprec'));
        }
        if (is_wp_error($result) || !$result['uses_key']) {
            self::deleteKey($keyId);
            $keyId = 0;
        }
        if (is_wp_error($result)) {
            return $result;
        }
        // The previous server is not notified, since it may be this one under another address. Its key stops working.
        self::deleteLocalState();
        update_option(Settings::CONNECTION_OPTION, [
            'url' => $url,
            'token' => $token,
            'site_digest' => Settings::getSiteDigest(),
            'key_id' => $keyId,
            'can_write' => $canWrite,
            'webhook_ids' => Webhooks::createWebhooks($url, $result['webhook_secret']),
        ], true);
        return null;
    }

    /** Remove the connection. An error means that shoprec was not notified, and still has the source. */
    public static function disconnectStore(): ?WP_Error
    {
        $result = Settings::isConnected()
            ? Client::fromSettings()->postJson('wordpress/disconnect', ['url' => Settings::getSiteUrl()], 5)
            : null;
        self::deleteLocalState();
        return is_wp_error($result) ? $result : null;
    }

    /** Return the last characters of the consumer key, or null if the key or its owner's permission is gone. */
    public static function findKeySuffix(): ?string
    {
        global $wpdb;
        $key = $wpdb->get_row($wpdb->prepare(
            "SELECT user_id, truncated_key FROM {$wpdb->prefix}woocommerce_api_keys WHERE key_id = %d",
            Settings::getConnection()['key_id']
        ));
        return $key && user_can((int) $key->user_id, 'manage_woocommerce') ? $key->truncated_key : null;
    }

    /** @return string|WP_Error */
    private static function parseAddress(string $address)
    {
        $hasScheme = str_contains($address, '://');
        $parts = wp_parse_url($hasScheme ? $address : "//$address");
        $host = strtolower($parts['host'] ?? '');
        $isLocal = self::isLocalHost($host);
        $scheme = strtolower($parts['scheme'] ?? ($isLocal ? 'http' : 'https'));
        $isValid = preg_match('/^([\w.-]+|\[[\da-f:]+\])$/uD', $host) && !isset($parts['user']);
        if (!$isValid || !in_array($scheme, ['http', 'https'], true)) {
            return new WP_Error('address', __('Enter an address such as https://recs.shop.example.', 'shoprec'));
        }
        if ($scheme === 'http' && !$isLocal) {
            $message = __('Use an https address. Plain HTTP would expose the token and your orders.', 'shoprec');
            return new WP_Error('address', $message);
        }
        // The login link that shoprec prints is also accepted.
        $path = preg_replace('#(/login)?/*$#', '', $parts['path'] ?? '');
        return esc_url_raw("$scheme://$host" . (isset($parts['port']) ? ":$parts[port]" : '') . $path);
    }

    /** Whether `$host` is a loopback or private address, or a name that public DNS does not resolve. */
    private static function isLocalHost(string $host): bool
    {
        $address = trim($host, '[]');
        if (filter_var($address, FILTER_VALIDATE_IP)) {
            return !filter_var($address, FILTER_VALIDATE_IP, FILTER_FLAG_NO_PRIV_RANGE | FILTER_FLAG_NO_RES_RANGE);
        }
        return (bool) preg_match('/^[^.]+$|\.(internal|local|localhost)$/D', $host);
    }

    /** Insert a key as `WC_Auth::create_keys` does, which is not public. Return its id and `KEY:SECRET`. */
    private static function createKey(bool $canWrite): array
    {
        global $wpdb;
        [$key, $secret] = ['ck_' . wc_rand_hash(), 'cs_' . wc_rand_hash()];
        $wpdb->insert("{$wpdb->prefix}woocommerce_api_keys", [
            'user_id' => get_current_user_id(),
            'description' => 'shoprec',
            'permissions' => $canWrite ? 'read_write' : 'read',
            'consumer_key' => wc_api_hash($key),
            'consumer_secret' => $secret,
            'truncated_key' => substr($key, -7),
        ]);
        return [$wpdb->insert_id, "$key:$secret"];
    }

    private static function deleteKey(int $keyId): void
    {
        global $wpdb;
        $wpdb->delete("{$wpdb->prefix}woocommerce_api_keys", ['key_id' => $keyId]);
    }

    private static function deleteLocalState(): void
    {
        if ($connection = Settings::getConnection()) {
            self::deleteKey($connection['key_id']);
            Webhooks::deleteWebhooks();
            delete_option(Settings::CONNECTION_OPTION);
        }
        Client::closeCircuit();
    }
}
