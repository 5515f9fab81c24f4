<?php

namespace Shoprec;

/** WordPress's personal data eraser, and the suggested text for the privacy policy. */
final class Privacy
{
    private const TIMEOUT_SECONDS = 120;

    public static function addHooks(): void
    {
        add_action('woocommerce_privacy_before_remove_order_personal_data', static function ($order): void {
            $order->delete_meta_data(Orders::META_KEY);
        });
        if (Settings::isConnected()) {
            // Last, because an error stops the erasers that follow.
            add_filter('wp_privacy_personal_data_erasers', [self::class, 'addEraser'], PHP_INT_MAX);
            add_action('admin_init', [self::class, 'suggestPolicyText']);
        }
    }

    public static function addEraser($erasers)
    {
        $erasers['shoprec'] = ['eraser_friendly_name' => 'shoprec', 'callback' => [self::class, 'eraseShopper']];
        return $erasers;
    }

    /** @return array|\WP_Error An error leaves the request open, so that it can be repeated. */
    public static function eraseShopper($emailAddress)
    {
        $account = get_user_by('email', $emailAddress);
        $users = $account ? [(string) $account->ID, $emailAddress] : [$emailAddress];
        $result = Client::fromSettings()->postJson('wordpress/forget', ['users' => $users], self::TIMEOUT_SECONDS);
        if (is_wp_error($result)) {
            wc_get_logger()->error("An erasure failed. {$result->get_error_message()}", ['source' => 'shoprec']);
            return $result;
        }
        return [
            'items_removed' => $result['was_known'],
            'items_retained' => (bool) $result['retained'],
            'messages' => array_map(static fn ($text) => esc_html("shoprec: $text"), $result['retained']),
            'done' => true,
        ];
    }

    public static function suggestPolicyText(): void
    {
        $sentences = [
            __('To recommend products, our server analyzes your orders, linked by e-mail address.', 'shoprec'),
            __('With your consent, we also record which products you view and click, under a random id.', 'shoprec'),
            __('That id is stored in your browser, in local storage and in the cookie shoprec_visit.', 'shoprec'),
        ];
        wp_add_privacy_policy_content('shoprec', wpautop(esc_html(implode(' ', $sentences))));
    }
}
