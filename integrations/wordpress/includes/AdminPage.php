<?php

namespace Shoprec;

/** The page under WooCommerce → shoprec, and its forms. */
final class AdminPage
{
    public const ACTION = 'shoprec_update';

    public static function addHooks(): void
    {
        add_action('admin_menu', static function (): void {
            $callback = [self::class, 'printPage'];
            add_submenu_page('woocommerce', 'shoprec', 'shoprec', self::getCapability(), 'shoprec', $callback);
        }, 60);
        add_action('admin_post_' . self::ACTION, [self::class, 'handleForm']);
        add_filter('plugin_action_links_' . plugin_basename(PLUGIN_FILE), static function (array $links): array {
            $link = sprintf('<a href="%s">%s</a>', esc_url(self::getUrl()), esc_html__('Settings', 'shoprec'));
            return ['settings' => $link] + $links;
        });
    }

    public static function printPage(): void
    {
        $connection = Settings::getConnection();
        [$notice, $enteredAddress] = get_transient(self::getNoticeKey()) ?: [null, null];
        delete_transient(self::getNoticeKey());
        if ($connection && !Settings::isConnected()) {
            $notice ??= ['warning', __('The site\'s address has changed, so it is disconnected.', 'shoprec')];
        }
        $testResults = Settings::isConnected() ? ConnectionTest::runChecks() : [];
        require PLUGIN_DIRECTORY . '/templates/admin-page.php';
    }

    public static function handleForm(): void
    {
        if (!current_user_can(self::getCapability())) {
            wp_die(esc_html__('You are not allowed to change shoprec\'s settings.', 'shoprec'), 403);
        }
        check_admin_referer(self::ACTION);
        $notice = self::runOperation(self::getField('operation'));
        set_transient(self::getNoticeKey(), [$notice, self::getField('address')], MINUTE_IN_SECONDS);
        wp_safe_redirect(self::getUrl());
        exit;
    }

    /** Print a form's opening tag and hidden fields. */
    public static function printFormStart(): void
    {
        printf('<form method="post" action="%s">', esc_url(admin_url('admin-post.php')));
        printf('<input type="hidden" name="action" value="%s">', esc_attr(self::ACTION));
        printf('<input type="hidden" name="_wpnonce" value="%s">', esc_attr(wp_create_nonce(self::ACTION)));
    }

    private static function runOperation(string $operation): ?array
    {
        if ($operation === 'connect') {
            $canWrite = (bool) self::getField('can_write');
            $result = Connection::connectStore(self::getField('address'), self::getField('token'), $canWrite);
            $message = __('Connected. A sync has started. If you use a page cache, clear it afterwards.', 'shoprec');
        } elseif ($operation === 'disconnect') {
            if ($error = Connection::disconnectStore()) {
                /* translators: %s: the error message */
                $format = __('Disconnected, but shoprec was not notified. Remove the source there. %s', 'shoprec');
                return ['warning', sprintf($format, $error->get_error_message())];
            }
            [$result, $message] = [null, __('Disconnected. shoprec keeps the data that it has.', 'shoprec')];
        } elseif ($operation === 'sync' && Settings::isConnected()) {
            $result = Client::fromSettings()->postJson('wordpress/sync', []);
            $message = __('The sync has started.', 'shoprec');
        } elseif ($operation === 'save') {
            Settings::saveChoices(array_keys((array) ($_POST['placements'] ?? [])), self::getField('tracking'));
            [$result, $message] = [null, __('Saved. If you use a page cache, clear it.', 'shoprec')];
        } else {
            return null; // the page runs the connection test whenever it loads
        }
        return is_wp_error($result) ? ['error', $result->get_error_message()] : ['success', $message];
    }

    private static function getField(string $name): string
    {
        return is_string($_POST[$name] ?? null) ? trim(wp_unslash($_POST[$name])) : '';
    }

    /** Connecting lets WordPress call a private address, which on a network only its administrator may allow. */
    private static function getCapability(): string
    {
        return is_multisite() ? 'manage_network_options' : 'manage_options';
    }

    private static function getNoticeKey(): string
    {
        return 'shoprec_notice_' . get_current_user_id();
    }

    private static function getUrl(): string
    {
        return admin_url('admin.php?page=shoprec');
    }
}
