<?php

namespace Shoprec;

/** Renders products with the theme's own cards: its loop template, or its Product Collection block. */
final class Cards
{
    private const RELATED_TEMPLATE = 'single-product/related.php';
    private const LOOP_GLOBALS = ['post', 'product', 'woocommerce_loop'];

    /** True while a list renders, so that the plugin's hooks leave its templates and blocks alone. */
    public static bool $isRendering = false;

    /** Return the result of `$render`, and restore the globals that a product loop overwrites. */
    public static function renderIsolated(callable $render): string
    {
        $savedGlobals = array_map(static fn (string $name) => $GLOBALS[$name] ?? null, self::LOOP_GLOBALS);
        self::$isRendering = true;
        try {
            return $render();
        } finally {
            self::$isRendering = false;
            if ($savedGlobals[0]) {
                setup_postdata($savedGlobals[0]);
            }
            foreach (self::LOOP_GLOBALS as $index => $name) {
                $GLOBALS[$name] = $savedGlobals[$index];
            }
        }
    }

    /** @param int[] $ids At least one. `$relatedBlock` saves looking the block up in the theme's template. */
    public static function renderProducts(ProductList $list, array $ids, ?array $relatedBlock = null): string
    {
        return self::renderIsolated(static function () use ($list, $ids, $relatedBlock): string {
            if ($list->layout === 'related-template') {
                $GLOBALS['product'] = wc_get_product($list->items[0] ?? $ids[0]);
                wc_set_loop_prop('name', 'related');
                wc_set_loop_prop('columns', $list->columns);
                $arguments = ['posts_per_page' => $list->length, 'columns' => $list->columns];
                $products = array_map('wc_get_product', $ids);
                return wc_get_template_html(self::RELATED_TEMPLATE, ['related_products' => $products] + $arguments);
            }
            $collection = $list->layout === 'related-block' ? $relatedBlock ?? ThemeBlocks::findRelatedBlock() : null;
            $collection ??= wp_is_block_theme() ? ThemeBlocks::buildCollection($list->columns) : null;
            return $collection ? self::renderCollection($collection, $ids) : self::renderLoop($list, $ids);
        });
    }

    public static function getRelatedColumnCount(): int
    {
        $defaults = ['posts_per_page' => 4, 'columns' => 4, 'orderby' => 'rand'];
        $layout = wp_is_block_theme()
            ? ThemeBlocks::findRelatedBlock()['attrs']['displayLayout'] ?? []
            : apply_filters('woocommerce_output_related_products_args', $defaults);
        return (int) ($layout['columns'] ?? $defaults['columns']);
    }

    public static function isRelatedTemplate(string $templateName): bool
    {
        return $templateName === self::RELATED_TEMPLATE;
    }

    /** Render WooCommerce's own choice of related products. */
    public static function renderNativeTemplate(array $arguments): string
    {
        return self::renderIsolated(static fn () => wc_get_template_html(self::RELATED_TEMPLATE, $arguments));
    }

    private static function renderLoop(ProductList $list, array $ids): string
    {
        unset($GLOBALS['woocommerce_loop']);
        wc_setup_loop(['name' => 'shoprec', 'columns' => $list->columns, 'is_shortcode' => true]);
        ob_start();
        woocommerce_product_loop_start();
        foreach ($ids as $id) {
            setup_postdata($GLOBALS['post'] = get_post($id));
            wc_get_template_part('content', 'product');
        }
        woocommerce_product_loop_end();
        return sprintf('<div class="woocommerce columns-%d">%s</div>', $list->columns, ob_get_clean());
    }

    private static function renderCollection(array $collection, array $ids): string
    {
        $collection['attrs']['collection'] = 'woocommerce/product-collection/hand-picked';
        $collection['attrs']['forcePageReload'] = true; // keeps the list out of other collections' router regions
        $collection['attrs']['query'] = [
            'isProductCollectionBlock' => true,
            'postType' => 'product',
            'inherit' => false,
            'perPage' => count($ids),
            'orderBy' => 'post__in',
            'woocommerceHandPickedProducts' => $ids,
        ];
        $html = render_block($collection);
        // The Interactivity API does not hydrate HTML that is inserted later. Without this class, WooCommerce's
        // classic script handles the button.
        return wp_doing_ajax() ? self::removeClass($html, 'wc-interactive') : $html;
    }

    private static function removeClass(string $html, string $className): string
    {
        $processor = new \WP_HTML_Tag_Processor($html);
        while ($processor->next_tag(['class_name' => $className])) {
            $processor->remove_class($className);
        }
        return $processor->get_updated_html();
    }
}
