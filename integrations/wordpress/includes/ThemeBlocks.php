<?php

namespace Shoprec;

/** Finds the product cards in a block theme's templates, including the owner's changes in the site editor. */
final class ThemeBlocks
{
    private const COLLECTION = 'woocommerce/product-collection';
    private const DEFAULT_PATTERN = '<!-- wp:pattern {"slug":"woocommerce-blocks/related-products"} /-->';

    /** Whether `$block` is a Product Collection of the products related to the page's product. */
    public static function isRelatedBlock(array $block): bool
    {
        return ($block['attrs']['collection'] ?? null) === self::COLLECTION . '/related'
            && empty($block['attrs']['query']['productReference']);
    }

    public static function findRelatedBlock(): ?array
    {
        return self::findBlock(self::loadTemplate('single-product'), [self::class, 'isRelatedBlock']);
    }

    /** Return a Product Collection that holds only the theme's card, or null if no template has a card. */
    public static function buildCollection(int $columns): ?array
    {
        $card = self::findCard();
        return $card ? [
            'blockName' => self::COLLECTION,
            'attrs' => ['displayLayout' => ['type' => 'flex', 'columns' => $columns, 'shrinkColumns' => true]],
            'innerBlocks' => [$card],
            'innerHTML' => '',
            'innerContent' => ['<div class="wp-block-woocommerce-product-collection">', null, '</div>'],
        ] : null;
    }

    /** WordPress loads a block's styles only when the block renders, and an empty list can be filled later. */
    public static function enqueueStyles(array $block): void
    {
        $blockType = \WP_Block_Type_Registry::get_instance()->get_registered($block['blockName'] ?? '');
        array_map('wp_enqueue_style', $blockType->style_handles ?? []);
        array_map([self::class, 'enqueueStyles'], $block['innerBlocks']);
    }

    private static function findCard(): ?array
    {
        $isCard = static fn (array $block): bool => $block['blockName'] === 'woocommerce/product-template';
        return self::findBlock(array_filter([self::findRelatedBlock()]), $isCard)
            ?? self::findBlock(self::loadTemplate('archive-product'), $isCard)
            ?? self::findBlock(resolve_pattern_blocks(parse_blocks(self::DEFAULT_PATTERN)), $isCard);
    }

    private static function loadTemplate(string $slug): array
    {
        static $blocksBySlug = [];
        return $blocksBySlug[$slug] ??= resolve_pattern_blocks(
            parse_blocks(current(get_block_templates(['slug__in' => [$slug]]))->content ?? '')
        );
    }

    private static function findBlock(array $blocks, callable $isMatch): ?array
    {
        foreach ($blocks as $block) {
            if ($match = $isMatch($block) ? $block : self::findBlock($block['innerBlocks'], $isMatch)) {
                return $match;
            }
        }
        return null;
    }
}
