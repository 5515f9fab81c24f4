<?php

namespace Shoprec;

/** One list on a page: what to request from shoprec, and how to show it. Its fields are public in the page's HTML. */
final class ProductList
{
    public const NAMES = ['personal', 'session', 'popular', 'similar', 'bought-together', 'cart', 'basket'];
    public const MAX_ITEM_COUNT = 50;

    private const MAX_LENGTH = 24;
    private const MAX_COLUMNS = 6;
    private const SPARE_LENGTH = 6; // replaces the products that sold out since shoprec last heard of them
    private const CACHE_SECONDS = 300;

    public string $name;
    public string $placement;
    public string $category;
    /** `cards`, or `related-template` or `related-block` for WooCommerce's own section. */
    public string $layout;
    public int $length;
    public int $columns;
    /** @var int[] The page's product, or the order's products. */
    public array $items;

    /** `$fields` may come from a browser or a shortcode, so each is coerced to its valid range. */
    public function __construct(array $fields)
    {
        $getText = static fn (string $key): string => is_scalar($fields[$key] ?? null) ? (string) $fields[$key] : '';
        $getCount = static fn (string $key): int => max((int) $getText($key), 0) ?: 4;
        $this->name = in_array($getText('name'), self::NAMES, true) ? $getText('name') : 'popular';
        $placement = trim(preg_replace('/[^\p{L}\p{Nd}_-]+/u', '-', $getText('placement')) ?? '', '-');
        $this->placement = mb_substr($placement, 0, 64) ?: $this->name;
        $this->category = mb_substr($getText('category'), 0, 200);
        $this->layout = $getText('layout') ?: 'cards';
        $this->length = min($getCount('length'), self::MAX_LENGTH);
        $this->columns = min($getCount('columns'), self::MAX_COLUMNS);
        $this->items = self::parseIds($fields['items'] ?? []);
    }

    /** Return the list of the automatic placement: one row, as wide as the theme's related products. */
    public static function createBoughtTogether(int $productId): self
    {
        $size = array_fill_keys(['length', 'columns'], Cards::getRelatedColumnCount());
        return new self(['name' => 'bought-together', 'items' => [$productId]] + $size);
    }

    /** @param mixed $values */
    public static function parseIds($values): array
    {
        $ids = array_map('absint', array_filter(is_array($values) ? $values : [], 'is_numeric'));
        return array_slice(array_filter($ids), -self::MAX_ITEM_COUNT);
    }

    /**
     * Return the ids of the products to show, or null if shoprec has no answer.
     *
     * Without `$visit`, the result depends on the page alone, so that any cache may share it between visitors.
     *
     * @return int[]|null
     */
    public function fetchProductIds(?Visit $visit = null): ?array
    {
        $path = $this->buildPath($visit);
        $ids = $path === null ? [] : self::requestIds($path, $visit === null);
        if (!$ids) {
            return $ids;
        }
        _prime_post_caches($ids);
        $shownIds = [];
        foreach ($ids as $id) {
            if (count($shownIds) < $this->length && self::isForSale($id)) {
                $shownIds[] = $id;
            }
        }
        return $shownIds;
    }

    private function buildPath(?Visit $visit): ?string
    {
        [$endpoint, $items, $excludedIds, $user] = [$this->name, $this->items, [], null];
        if ($this->name === 'cart') {
            $items = WC()->cart ? array_column(WC()->cart->get_cart(), 'product_id') : [];
            [$endpoint, $excludedIds] = ['basket', $items ? WC()->cart->get_cross_sells() : []];
        } elseif (in_array($this->name, ['personal', 'session'], true)) {
            $items = $visit && $visit->views ? $visit->views : $items;
            $user = $visit && $this->name === 'personal' ? get_current_user_id() : null;
            $endpoint = $user ? 'recommendations' : ($items ? 'session' : 'popular');
        } elseif ($this->name === 'popular') {
            [$items, $excludedIds] = [[], $items];
        } elseif ($this->layout !== 'cards' && $items) {
            $excludedIds = $this->getIdsShownAbove($visit);
        }
        if (!$items && !in_array($endpoint, ['popular', 'recommendations'], true)) {
            return null;
        }
        $parameters = [
            'n' => [$this->length + self::SPARE_LENGTH],
            'item' => self::parseIds($items),
            'exclude' => self::parseIds($excludedIds),
            'user' => [$user],
            'category' => [$this->category],
            'visitor' => [$visit->visitorId ?? null],
        ];
        $pairs = [];
        foreach ($parameters as $key => $values) {
            foreach (array_filter($values) as $value) {
                $pairs[] = "$key=" . rawurlencode((string) $value);
            }
        }
        return "$endpoint?" . implode('&', $pairs);
    }

    /** Return the upsells and the products bought together, which the related products do not repeat. */
    private function getIdsShownAbove(?Visit $visit): array
    {
        $product = wc_get_product($this->items[0]);
        $boughtTogether = self::createBoughtTogether($this->items[0]);
        $ids = Settings::isPlacementEnabled('bought-together') ? $boughtTogether->fetchProductIds($visit) : [];
        return array_merge($product ? $product->get_upsell_ids() : [], $ids ?? []);
    }

    private static function requestIds(string $path, bool $isShared): ?array
    {
        static $idsByPath = [];
        $connection = Settings::getConnection();
        $cacheKey = 'shoprec_list_' . md5($connection['url'] . $path);
        // A cart or an order rarely repeats, so caching it would only fill the options table.
        $isCacheable = $isShared && !str_starts_with($path, 'basket');
        if (array_key_exists($path, $idsByPath)) {
            return $idsByPath[$path];
        }
        if ($isCacheable && is_array($ids = get_transient($cacheKey))) {
            return $idsByPath[$path] = $ids;
        }
        $result = Client::fromSettings()->sendGuardedRequest($path);
        if (is_wp_error($result) || !is_array($result['items'] ?? null)) {
            return $idsByPath[$path] = null;
        }
        // An id from an imported file, such as the SKU `12-B`, is not a post id.
        $ids = self::parseIds(preg_grep('/^[1-9]\d*$/D', array_column($result['items'], 'item_id')));
        if ($isCacheable) {
            set_transient($cacheKey, $ids, self::CACHE_SECONDS);
        }
        return $idsByPath[$path] = $ids;
    }

    private static function isForSale(int $productId): bool
    {
        $product = get_post_type($productId) === 'product' ? wc_get_product($productId) : null;
        return $product && $product->get_status() === 'publish' && !$product->get_post_password()
            && $product->is_visible() && $product->is_in_stock();
    }
}
