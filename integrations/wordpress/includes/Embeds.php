<?php

namespace Shoprec;

/** The block and the shortcode, which put a list anywhere. */
final class Embeds
{
    public static function addHooks(): void
    {
        add_shortcode('shoprec', [self::class, 'renderShortcode']);
        register_block_type(PLUGIN_DIRECTORY . '/block', ['render_callback' => [self::class, 'renderBlock']]);
        add_action('enqueue_block_editor_assets', [self::class, 'localizeEditor']);
    }

    public static function renderShortcode($attributes): string
    {
        return self::renderList((array) $attributes, '');
    }

    public static function renderBlock(array $attributes): string
    {
        $classNames = \WP_Block_Supports::get_instance()->apply_block_supports()['class'] ?? '';
        return self::renderList(array_filter($attributes), $classNames);
    }

    public static function localizeEditor(): void
    {
        wp_localize_script(generate_block_asset_handle('shoprec/list', 'editorScript'), 'shoprecEditor', [
            'lists' => self::getListLabels(),
            'labels' => [
                'list' => __('List', 'shoprec'),
                'title' => __('Heading', 'shoprec'),
                'limit' => __('Number of products', 'shoprec'),
                'columns' => __('Columns', 'shoprec'),
                'category' => __('Category name', 'shoprec'),
                'placement' => __('Name in the revenue report', 'shoprec'),
                'instructions' => __('The products appear on the published page.', 'shoprec'),
            ],
        ]);
    }

    private static function getListLabels(): array
    {
        return [
            'personal' => __('Personal: from the shopper\'s orders and visit', 'shoprec'),
            'session' => __('Session: from the products viewed in this visit', 'shoprec'),
            'popular' => __('Popular', 'shoprec'),
            'similar' => __('Similar to this page\'s product', 'shoprec'),
            'bought-together' => __('Bought with this page\'s product', 'shoprec'),
        ];
    }

    private static function renderList(array $attributes, string $classNames): string
    {
        $name = $attributes['list'] ?? 'personal';
        if (!isset(self::getListLabels()[$name])) {
            /* translators: %s: the valid names */
            $format = __('shoprec: `list` must be one of %s. Only editors see this message.', 'shoprec');
            $message = sprintf($format, implode(', ', array_keys(self::getListLabels())));
            return current_user_can('edit_posts') ? '<p>' . esc_html($message) . '</p>' : '';
        }
        $list = new ProductList([
            'name' => $name,
            'length' => $attributes['limit'] ?? null,
            'items' => is_product() ? [get_queried_object_id()] : [],
            'category' => wp_specialchars_decode($attributes['category'] ?? '', ENT_QUOTES),
        ] + wp_array_slice_assoc($attributes, ['columns', 'placement']));
        return Section::renderList($list, $attributes['title'] ?? null, $classNames);
    }
}
