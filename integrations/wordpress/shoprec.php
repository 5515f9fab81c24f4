<?php

/**
 * Plugin Name: shoprec
 * Description: Shows recommendations from your shoprec server in the theme's own product cards.
 * Version: 0.1.0
 * Requires at least: 6.6
 * Requires PHP: 7.4
 * Requires Plugins: woocommerce
 * WC tested up to: 11.0
 * Text Domain: shoprec
 * Domain Path: /languages
 * Update URI: false
 */

namespace Shoprec;

use Automattic\WooCommerce\Utilities\FeaturesUtil;

defined('ABSPATH') || exit;

const PLUGIN_FILE = __FILE__;
const PLUGIN_DIRECTORY = __DIR__;

spl_autoload_register(static function (string $className): void {
    $path = __DIR__ . '/includes/' . substr($className, strlen('Shoprec\\')) . '.php';
    if (str_starts_with($className, 'Shoprec\\') && is_file($path)) {
        require $path;
    }
});

register_activation_hook(__FILE__, static fn () => Webhooks::setStatus('active'));
register_deactivation_hook(__FILE__, static fn () => Webhooks::setStatus('paused'));

add_action('before_woocommerce_init', static function (): void {
    FeaturesUtil::declare_compatibility('custom_order_tables', __FILE__);
    FeaturesUtil::declare_compatibility('cart_checkout_blocks', __FILE__);
});

add_filter('wp_consent_api_registered_' . plugin_basename(__FILE__), '__return_true');

add_action('woocommerce_init', static function (): void {
    load_plugin_textdomain('shoprec', false, dirname(plugin_basename(__FILE__)) . '/languages');
    Embeds::addHooks();
    Privacy::addHooks();
    Webhooks::addHooks();
    if (is_admin()) {
        AdminPage::addHooks();
    }
    if (Settings::isConnected()) {
        Placements::addHooks();
        Storefront::addHooks();
        Orders::addHooks();
    }
});
