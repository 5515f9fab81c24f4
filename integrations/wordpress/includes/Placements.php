<?php

namespace Shoprec;

/** The four automatic placements, in classic templates and in blocks. */
final class Placements
{
    private const BOUGHT_TOGETHER_PRIORITY = 17; // after the upsells and before the related products

    public static function addHooks(): void
    {
        if (Settings::isPlacementEnabled('related')) {
            add_filter('wc_get_template', [self::class, 'replaceRelatedTemplate'], PHP_INT_MAX, 2);
            // Last, because WordPress's own callback discards the result of earlier ones.
            add_filter('pre_render_block', [self::class, 'replaceRelatedBlock'], PHP_INT_MAX, 2);
        }
        if (Settings::isPlacementEnabled('bought-together')) {
            $hook = 'woocommerce_after_single_product_summary';
            add_action($hook, [self::class, 'printBoughtTogether'], self::BOUGHT_TOGETHER_PRIORITY);
        }
        if (Settings::isPlacementEnabled('cart')) {
            add_action('woocommerce_after_cart', static fn () => print(self::renderCartList()));
            add_filter('render_block_woocommerce/cart', static fn ($html) => $html . self::renderCartList());
        }
        if (Settings::isPlacementEnabled('thank-you')) {
            add_action('woocommerce_thankyou', [self::class, 'printOrderList'], 20);
        }
    }

    /** The `woocommerce_related_products` filter cannot serve, because WooCommerce shuffles its result twice. */
    public static function replaceRelatedTemplate($path, $templateName)
    {
        $isReplaced = Cards::isRelatedTemplate((string) $templateName) && !Cards::$isRendering && is_product();
        return $isReplaced ? PLUGIN_DIRECTORY . '/templates/related.php' : $path;
    }

    public static function renderRelatedTemplate(array $arguments): string
    {
        $list = self::createRelatedList([
            'layout' => 'related-template',
            'length' => $arguments['posts_per_page'] ?? null,
            'columns' => wc_get_loop_prop('columns'),
        ]);
        $ids = $list->fetchProductIds() ?? [];
        $html = $ids ? Cards::renderProducts($list, $ids) : Cards::renderNativeTemplate($arguments);
        return Section::wrapCards($list, $ids, $html);
    }

    public static function replaceRelatedBlock($html, $block)
    {
        $isLegacyBlock = $block['blockName'] === 'woocommerce/related-products';
        $isRelated = $isLegacyBlock || ThemeBlocks::isRelatedBlock($block);
        if ($html !== null || !$isRelated || Cards::$isRendering || !is_product()) {
            return $html;
        }
        $list = self::createRelatedList([
            'layout' => 'related-block',
            'length' => $block['attrs']['query']['perPage'] ?? null,
        ]);
        $ids = $list->fetchProductIds() ?? [];
        $html = $ids
            ? Cards::renderProducts($list, $ids, $isLegacyBlock ? null : $block)
            : Cards::renderIsolated(static fn () => render_block($block));
        $title = $isLegacyBlock && $ids ? __('Related products', 'shoprec') : '';
        return Section::wrapCards($list, $ids, $html, $title, 'align' . ($block['attrs']['align'] ?? 'none'));
    }

    public static function printBoughtTogether(): void
    {
        if (is_product()) {
            $list = ProductList::createBoughtTogether(get_queried_object_id());
            // Classic themes style the upsells' section like the related products.
            echo Section::renderList($list, null, wp_is_block_theme() ? 'alignwide' : 'up-sells upsells');
        }
    }

    public static function printOrderList($orderId): void
    {
        $order = wc_get_order($orderId);
        if ($order && !$order->has_status('failed')) {
            $items = array_map(static fn ($line) => $line->get_product_id(), array_values($order->get_items()));
            $list = new ProductList(['name' => 'basket', 'placement' => 'thank-you', 'items' => $items]);
            echo Section::renderList($list);
        }
    }

    private static function renderCartList(): string
    {
        return Section::renderList(new ProductList(['name' => 'cart']), null, wp_is_block_theme() ? 'alignwide' : '');
    }

    private static function createRelatedList(array $fields): ProductList
    {
        $items = [get_queried_object_id()];
        return new ProductList($fields + ['name' => 'similar', 'placement' => 'related', 'items' => $items]);
    }
}
