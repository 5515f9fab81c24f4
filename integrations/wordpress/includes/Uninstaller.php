<?php

namespace Shoprec;

/** Deletes everything that the plugin stored. WooCommerce may be inactive. */
final class Uninstaller
{
    public static function deleteSiteData(): void
    {
        global $wpdb;
        Connection::disconnectStore();
        delete_option(Settings::OPTION);
        $transientPattern = $wpdb->esc_like('_transient_shoprec_') . '%';
        $sql = "SELECT option_name FROM $wpdb->options WHERE option_name LIKE %s";
        foreach ($wpdb->get_col($wpdb->prepare($sql, $transientPattern)) as $optionName) {
            delete_transient(substr($optionName, strlen('_transient_')));
        }
        delete_post_meta_by_key(Orders::META_KEY);
        $keysByTable = [
            'wc_orders_meta' => ['meta_key' => Orders::META_KEY],
            'actionscheduler_actions' => ['hook' => Orders::REPORT_ACTION],
        ];
        foreach ($keysByTable as $table => $condition) {
            if ($wpdb->get_var($wpdb->prepare('SHOW TABLES LIKE %s', $wpdb->esc_like($wpdb->prefix . $table)))) {
                $wpdb->delete($wpdb->prefix . $table, $condition);
            }
        }
    }
}
