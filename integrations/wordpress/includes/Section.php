<?php

namespace Shoprec;

/** The element around a list. It holds the list that all visitors share, and the script replaces that with theirs. */
final class Section
{
    /** A null `$title` is the list's default, and an empty one omits the heading. */
    public static function renderList(ProductList $list, ?string $title = null, string $classNames = ''): string
    {
        // A card may show a description that embeds a list, and the REST API returns descriptions to the crawler.
        $isOutsidePage = wp_is_serving_rest_request() || is_admin() || is_feed() || wp_doing_cron() || wp_doing_ajax();
        if (!Settings::isConnected() || Cards::$isRendering || $isOutsidePage) {
            return '';
        }
        $ids = $list->fetchProductIds() ?? [];
        $html = $ids ? Cards::renderProducts($list, $ids) : '';
        return self::wrapCards($list, $ids, $html, $title ?? self::getDefaultTitle($list->name), $classNames);
    }

    /** `$ids` are shoprec's products in `$html`. There are none if `$html` is WooCommerce's own list. */
    public static function wrapCards(
        ProductList $list,
        array $ids,
        string $html,
        string $title = '',
        string $classNames = ''
    ): string {
        Storefront::enqueueListAssets($list, $html === '');
        return sprintf(
            '<div class="%s" data-shoprec-list="%s" data-shoprec-ids="%s"%s>%s%s</div>',
            esc_attr(trim("shoprec-list shoprec-list-$list->layout $classNames")),
            esc_attr(wp_json_encode($list, JSON_HEX_TAG | JSON_HEX_AMP)),
            implode(',', $ids),
            trim($html) === '' ? ' hidden' : '',
            $title === '' ? '' : '<h2 class="wp-block-heading">' . esc_html($title) . '</h2>',
            "<div class=\"shoprec-cards\">$html</div>"
        );
    }

    public static function getDefaultTitle(string $listName): string
    {
        return [
            'personal' => __('Recommended for you', 'shoprec'),
            'session' => __('You may also like', 'shoprec'),
            'popular' => __('Popular right now', 'shoprec'),
            'similar' => __('Related products', 'shoprec'),
            'bought-together' => __('Frequently bought together', 'shoprec'),
            'cart' => __('Goes well with your cart', 'shoprec'),
            'basket' => __('Goes well with your order', 'shoprec'),
        ][$listName];
    }
}
