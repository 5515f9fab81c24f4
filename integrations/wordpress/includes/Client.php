<?php

namespace Shoprec;

use WP_Error;

/** Requests to shoprec's HTTP API. Each returns the decoded body, or a `WP_Error` whose message names the cause. */
final class Client
{
    private const CIRCUIT_TRANSIENT = 'shoprec_circuit_open';
    private const CIRCUIT_OPEN_SECONDS = 30;
    private const PAGE_TIMEOUT_SECONDS = 0.5;
    private const AJAX_TIMEOUT_SECONDS = 2;

    private static float $elapsedSeconds = 0;

    private string $url;
    private string $token;

    public function __construct(string $url, string $token)
    {
        $this->url = $url;
        $this->token = $token;
    }

    public static function fromSettings(): self
    {
        $connection = Settings::getConnection();
        return new self($connection['url'], $connection['token']);
    }

    public static function getPageTimeout(): float
    {
        return (float) apply_filters('shoprec_page_timeout', self::PAGE_TIMEOUT_SECONDS);
    }

    public static function closeCircuit(): void
    {
        delete_transient(self::CIRCUIT_TRANSIENT);
    }

    /**
     * Send a request for which a visitor is waiting.
     *
     * None starts once this PHP request has waited for one timeout in total, or while the circuit breaker is open.
     *
     * @return array|WP_Error
     */
    public function sendGuardedRequest(string $path, ?string $body = null, array $headers = [])
    {
        $timeout = max(self::getPageTimeout(), wp_doing_ajax() ? self::AJAX_TIMEOUT_SECONDS : 0);
        if (self::$elapsedSeconds >= $timeout || get_transient(self::CIRCUIT_TRANSIENT)) {
            return new WP_Error(503, 'shoprec is unavailable.');
        }
        $startTime = microtime(true);
        $result = $this->sendRequest($path, $body, $timeout, $headers);
        self::$elapsedSeconds += microtime(true) - $startTime;
        // Rejected events, an unknown product and an unknown category do not mean that the other lists fail.
        $status = is_wp_error($result) ? $result->get_error_code() : 200;
        if ($status === 504 || ($body === null && !in_array($status, [200, 400, 404], true))) {
            set_transient(self::CIRCUIT_TRANSIENT, 1, self::CIRCUIT_OPEN_SECONDS);
        }
        return $result;
    }

    /** @return array|WP_Error */
    public function postJson(string $path, array $payload, float $timeout = 15)
    {
        return $this->sendRequest($path, wp_json_encode($payload), $timeout, ['Accept-Language' => get_user_locale()]);
    }

    /** @return array|WP_Error The error's code is an HTTP status: 504 if there is no response. */
    private function sendRequest(string $path, ?string $body, float $timeout, array $headers)
    {
        // WordPress rounds a timeout up to one second.
        $setTimeout = static function ($handle) use ($timeout): void {
            curl_setopt_array($handle, [CURLOPT_NOSIGNAL => true, CURLOPT_TIMEOUT_MS => (int) ($timeout * 1000)]);
        };
        add_action('http_api_curl', $setTimeout);
        // `wp_safe_remote_request` would refuse port 8000 and private addresses. An administrator chose this one.
        $response = wp_remote_request("$this->url/api/$path", [
            'method' => $body === null ? 'GET' : 'POST',
            'headers' => $headers + ['Authorization' => "Bearer $this->token", 'Content-Type' => 'application/json'],
            'body' => $body,
            'timeout' => $timeout,
            'redirection' => 0, // a redirect would carry the token to another address
            'httpversion' => '1.1',
        ]);
        remove_action('http_api_curl', $setTimeout);
        if (is_wp_error($response)) {
            return new WP_Error(504, $this->describeNetworkError($response));
        }
        $status = (int) wp_remote_retrieve_response_code($response);
        $payload = json_decode(wp_remote_retrieve_body($response), true);
        if ($status < 300 && is_array($payload)) {
            return $payload;
        }
        $message = $this->describeHttpError($status, $payload, $response);
        return new WP_Error($status < 400 ? 502 : $status, $message);
    }

    private function describeNetworkError(WP_Error $error): string
    {
        if ($error->get_error_code() === 'http_request_not_executed') {
            return __('WordPress blocks outgoing requests. Add shoprec\'s host to WP_ACCESSIBLE_HOSTS.', 'shoprec');
        }
        /* translators: 1: shoprec's address, 2: the network error */
        $format = __('WordPress cannot reach %1$s (%2$s). Check the address, and that shoprec is running.', 'shoprec');
        return sprintf($format, $this->url, $error->get_error_message());
    }

    /** @param mixed $payload */
    private function describeHttpError(int $status, $payload, array $response): string
    {
        if ($status >= 300 && $status < 400) {
            /* translators: 1: shoprec's address, 2: the target of the redirect */
            $format = __('%1$s redirects to %2$s. Enter the address that does not redirect.', 'shoprec');
            return sprintf($format, $this->url, implode((array) wp_remote_retrieve_header($response, 'location')));
        }
        if (!is_string($payload['error'] ?? null) && $status >= 500) {
            /* translators: 1: shoprec's address, 2: an HTTP status */
            $format = __('%1$s answered with status %2$d. Check that shoprec is running, and read its log.', 'shoprec');
            return sprintf($format, $this->url, $status);
        }
        if (!is_string($payload['error'] ?? null)) {
            /* translators: 1: shoprec's address, 2: an HTTP status */
            $format = __('%1$s answered with status %2$d, but not as shoprec. Check the address and proxy.', 'shoprec');
            return sprintf($format, $this->url, $status);
        }
        if ($status === 401) {
            return __('shoprec rejected the token. Copy it again from its dashboard or `shoprec token`.', 'shoprec');
        }
        if ($status === 404) {
            return __('shoprec does not know this request. Check the address\'s path, or upgrade shoprec.', 'shoprec');
        }
        return $payload['error'];
    }
}
