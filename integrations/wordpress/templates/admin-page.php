<?php

/**
 * The settings page. The token is never printed.
 *
 * @var array $connection
 * @var array $testResults
 * @var array|null $notice
 * @var string|null $enteredAddress
 */

namespace Shoprec;

defined('ABSPATH') || exit;

$printNotice = static function (array $notice): void {
    wp_admin_notice(esc_html($notice[1]), ['type' => $notice[0], 'additional_classes' => ['inline']]);
};
$printButton = static function (string $operation, string $label, string $className = ''): void {
    $format = '<button class="button %s" name="operation" value="%s">%s</button> ';
    printf($format, esc_attr($className), esc_attr($operation), esc_html($label));
};
$printChoice = static function (string $type, string $name, string $value, bool $isChecked, string $label): void {
    $format = '<label><input type="%s" name="%s" value="%s"%s> %s</label><br>';
    printf($format, $type, esc_attr($name), esc_attr($value), checked($isChecked, true, false), esc_html($label));
};
$placementLabels = [
    'related' => __('Related products, on product pages', 'shoprec'),
    'bought-together' => __('Bought together, on product pages', 'shoprec'),
    'cart' => __('Cart', 'shoprec'),
    'thank-you' => __('Thank-you page', 'shoprec'),
];
$trackingLabels = [
    'consent' => __('Visitors who consent to statistics', 'shoprec'),
    'always' => __('All visitors: my shop needs no consent', 'shoprec'),
    'off' => __('Nobody', 'shoprec'),
];
?>
<div class="wrap">
    <h1>shoprec</h1>
    <div id="shoprec-notice"><?php array_map($printNotice, array_filter([$notice])); ?></div>

    <?php if ($testResults) : ?>
        <h2><?php esc_html_e('Connection test', 'shoprec'); ?></h2>
        <div id="shoprec-test"><?php array_map($printNotice, $testResults); ?></div>
        <?php
        AdminPage::printFormStart();
        $printButton('test', __('Test again', 'shoprec'));
        $printButton('sync', __('Sync now', 'shoprec'));
        ?>
        </form>
    <?php endif; ?>

    <h2><?php esc_html_e('Connection', 'shoprec'); ?></h2>
    <p><?php esc_html_e('Connecting lets shoprec read your products, reviews and orders.', 'shoprec'); ?></p>
    <?php AdminPage::printFormStart(); ?>
        <table class="form-table" role="presentation">
            <tr>
                <th><label for="shoprec-address"><?php esc_html_e('shoprec address', 'shoprec'); ?></label></th>
                <td>
                    <input id="shoprec-address" name="address" type="text" class="regular-text" required
                        placeholder="https://recs.shop.example" inputmode="url"
                        value="<?php echo esc_attr($connection['url'] ?? $enteredAddress ?? ''); ?>">
                </td>
            </tr>
            <tr>
                <th><label for="shoprec-token"><?php esc_html_e('Token', 'shoprec'); ?></label></th>
                <td>
                    <input id="shoprec-token" name="token" type="password" class="regular-text"
                        autocomplete="new-password"
                        placeholder="<?php echo $connection ? esc_attr__('Saved', 'shoprec') : ''; ?>">
                </td>
            </tr>
            <tr>
                <th><?php esc_html_e('Write access', 'shoprec'); ?></th>
                <td>
                    <?php
                    $label = __('Let shoprec write upsells and cross-sells', 'shoprec');
                    $printChoice('checkbox', 'can_write', '1', $connection['can_write'] ?? false, $label);
                    ?>
                    <p class="description"><?php esc_html_e('Only `shoprec push` needs this.', 'shoprec'); ?></p>
                </td>
            </tr>
        </table>
        <?php
        $label = $connection ? __('Connect again', 'shoprec') : __('Connect', 'shoprec');
        $printButton('connect', $label, 'button-primary');
        if ($connection) {
            $printButton('disconnect', __('Disconnect', 'shoprec'));
        }
        ?>
    </form>

    <h2><?php esc_html_e('Storefront', 'shoprec'); ?></h2>
    <?php AdminPage::printFormStart(); ?>
        <table class="form-table" role="presentation">
            <tr>
                <th><?php esc_html_e('Placements', 'shoprec'); ?></th>
                <td>
                    <fieldset>
                        <?php
                        foreach ($placementLabels as $name => $label) {
                            $isEnabled = Settings::isPlacementEnabled($name);
                            $printChoice('checkbox', "placements[$name]", '1', $isEnabled, $label);
                        }
                        ?>
                    </fieldset>
                    <p class="description">
                        <?php esc_html_e('For any other page, use the shoprec block or this shortcode:', 'shoprec'); ?>
                        <code>[shoprec list="personal"]</code>
                    </p>
                </td>
            </tr>
            <tr>
                <th><?php esc_html_e('Track views, clicks and orders of', 'shoprec'); ?></th>
                <td>
                    <fieldset>
                        <?php
                        foreach ($trackingLabels as $mode => $label) {
                            $printChoice('radio', 'tracking', $mode, $mode === Settings::getTrackingMode(), $label);
                        }
                        ?>
                    </fieldset>
                </td>
            </tr>
        </table>
        <?php $printButton('save', __('Save', 'shoprec'), 'button-primary'); ?>
    </form>
</div>
