<?php

namespace Shoprec;

/**
 * The storefront's scripts, and the two endpoints that they call. Browsers talk to WordPress, never to shoprec.
 *
 * The endpoints take no nonce, which would expire inside a cached page. One only reads, and the other accepts only
 * what shoprec accepts from anyone.
 */
final class Storefront
{
    private const MAX_BODY_BYTES = 65536;
    private const MAX_LIST_COUNT = 12;

    public static function addHooks(): void
    {
        add_action('wp_enqueue_scripts', [self::class, 'enqueueScripts'], 20);
        add_action('wp_footer', [self::class, 'printProductMarker']);
        add_action('wc_ajax_shoprec_lists', [self::class, 'serveLists']);
        add_action('wc_ajax_shoprec_events', [self::class, 'relayEvents']);
    }

    /** The scripts load on every page, since consent can be given or withdrawn on any. */
    public static function enqueueScripts(): void
    {
        $options = ['in_footer' => true, 'strategy' => 'defer'];
        foreach (['lists' => [], 'strip' => ['shoprec-lists']] as $name => $dependencies) {
            [$url, $version] = self::locateAsset("$name.js");
            wp_enqueue_script("shoprec-$name", $url, $dependencies, $version, $options);
        }
        wp_localize_script('shoprec-lists', 'shoprecSettings', [
            'listsUrl' => \WC_AJAX::get_endpoint('shoprec_lists'),
            'eventsUrl' => \WC_AJAX::get_endpoint('shoprec_events'),
            'tracking' => Settings::getTrackingMode(),
            'cookieName' => Visit::COOKIE,
        ]);
        [$url, $version] = self::locateAsset('lists.css');
        wp_enqueue_style('shoprec-lists', $url, [], $version);
        wp_style_add_data('shoprec-lists', 'path', PLUGIN_DIRECTORY . '/assets/lists.css'); // allows inlining
    }

    /** Load what a block theme's cards need if the script inserts them later. */
    public static function enqueueListAssets(ProductList $list, bool $isEmpty): void
    {
        if (!wp_is_block_theme()) {
            return;
        }
        if (get_option('woocommerce_enable_ajax_add_to_cart') === 'yes') {
            // The product button block dequeues this script in `wp_enqueue_scripts`.
            add_action('wp_footer', [self::class, 'enqueueAddToCartScript'], 1);
        }
        if ($isEmpty && ($collection = ThemeBlocks::buildCollection($list->columns))) {
            wp_enqueue_style('wp-block-button');
            ThemeBlocks::enqueueStyles($collection);
        }
    }

    public static function enqueueAddToCartScript(): void
    {
        wp_enqueue_script('wc-add-to-cart');
    }

    public static function printProductMarker(): void
    {
        if (is_product()) {
            printf('<span data-shoprec-view="%d" hidden></span>', get_queried_object_id());
        }
    }

    /** Return this visitor's version of each list: its ids, and its cards unless the page already shows them. */
    public static function serveLists(): void
    {
        $request = json_decode(self::readBody(), true);
        if (!is_array($request['lists'] ?? null)) {
            wp_send_json(['error' => 'The body must be a JSON object with the array `lists`.'], 400);
        }
        add_filter('woocommerce_product_add_to_cart_url', [self::class, 'rebaseAddToCartUrl'], 10, 2);
        $visit = new Visit((array) ($request['visit'] ?? []));
        $results = [];
        foreach (array_slice($request['lists'], 0, self::MAX_LIST_COUNT) as $fields) {
            $list = new ProductList($fields = (array) $fields);
            $ids = $list->fetchProductIds($visit);
            if ($ids === null || (!$ids && $list->layout !== 'cards')) {
                $results[] = null;
            } elseif ($ids === ProductList::parseIds($fields['shownIds'] ?? [])) {
                $results[] = ['ids' => $ids];
            } else {
                $results[] = ['ids' => $ids, 'html' => $ids ? Cards::renderProducts($list, $ids) : ''];
            }
        }
        wp_send_json($results);
    }

    /** WooCommerce builds the link from the current request's URL, which is the endpoint's. */
    public static function rebaseAddToCartUrl($url, $product)
    {
        if (!str_contains((string) $url, 'wc-ajax=')) {
            return $url;
        }
        return add_query_arg('add-to-cart', $product->get_id(), wp_get_referer() ?: $product->get_permalink());
    }

    /** Forward a batch. `X-Shoprec-Client` makes shoprec apply its limits for anonymous clients despite the token. */
    public static function relayEvents(): void
    {
        $body = self::readBody();
        if (Settings::getTrackingMode() === 'off') {
            wp_send_json(['error' => 'Tracking is off.'], 403);
        }
        $result = Client::fromSettings()->sendGuardedRequest('events', $body, [
            'X-Shoprec-Client' => self::getClientAddress(),
            'User-Agent' => substr(wc_get_user_agent(), 0, 512),
        ]);
        if (is_wp_error($result)) { // the message names shoprec's address, which may be private
            wp_send_json(['error' => 'shoprec did not accept the events.'], $result->get_error_code());
        }
        wp_send_json($result, 202);
    }

    /** Return the peer's address. Only a private peer is taken for a reverse proxy, whose last hop is believed. */
    private static function getClientAddress(): string
    {
        $address = $_SERVER['REMOTE_ADDR'] ?? '';
        if (!filter_var($address, FILTER_VALIDATE_IP, FILTER_FLAG_NO_PRIV_RANGE | FILTER_FLAG_NO_RES_RANGE)) {
            $hops = explode(',', $_SERVER['HTTP_X_FORWARDED_FOR'] ?? '');
            $address = rest_is_ip_address(trim(end($hops))) ?: $address;
        }
        return rest_is_ip_address((string) apply_filters('shoprec_client_address', $address)) ?: '0.0.0.0';
    }

    /** Require POST, which no page cache stores. */
    private static function readBody(): string
    {
        if (($_SERVER['REQUEST_METHOD'] ?? '') !== 'POST') {
            wp_send_json(['error' => 'The method must be POST.'], 405);
        }
        $body = (string) file_get_contents('php://input', false, null, 0, self::MAX_BODY_BYTES + 1);
        if (strlen($body) > self::MAX_BODY_BYTES) {
            wp_send_json(['error' => 'The body exceeds ' . self::MAX_BODY_BYTES . ' bytes.'], 413);
        }
        return $body;
    }

    /** Return the URL and the version of a file in `assets`. */
    private static function locateAsset(string $fileName): array
    {
        $path = "assets/$fileName";
        return [plugins_url($path, PLUGIN_FILE), (string) filemtime(PLUGIN_DIRECTORY . "/$path")];
    }
}
