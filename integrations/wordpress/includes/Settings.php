<?php

namespace Shoprec;

/** The plugin's two options: the owner's choices, and the connection. */
final class Settings
{
    public const OPTION = 'shoprec_settings';
    public const CONNECTION_OPTION = 'shoprec_connection';
    public const PLACEMENTS = ['related', 'bought-together', 'cart', 'thank-you'];
    public const TRACKING_MODES = ['consent', 'always', 'off'];

    public static function isPlacementEnabled(string $placement): bool
    {
        return in_array($placement, get_option(self::OPTION, [])['placements'] ?? self::PLACEMENTS, true);
    }

    public static function getTrackingMode(): string
    {
        return get_option(self::OPTION, [])['tracking'] ?? 'consent';
    }

    public static function saveChoices(array $placements, string $trackingMode): void
    {
        update_option(self::OPTION, [
            'placements' => array_values(array_intersect(self::PLACEMENTS, $placements)),
            'tracking' => in_array($trackingMode, self::TRACKING_MODES, true) ? $trackingMode : 'consent',
        ], true);
    }

    /** Return `url`, `token`, `site_digest`, `key_id`, `can_write` and `webhook_ids`, or an empty array. */
    public static function getConnection(): array
    {
        return get_option(self::CONNECTION_OPTION, []);
    }

    /** A copy of the site at another address, such as a staging site, must not write to the original's shoprec. */
    public static function isConnected(): bool
    {
        return (self::getConnection()['site_digest'] ?? null) === self::getSiteDigest();
    }

    public static function getSiteUrl(): string
    {
        return untrailingslashit(get_option('home'));
    }

    /** Hash the site's address, since migration tools rewrite the address wherever they find it in the database. */
    public static function getSiteDigest(): string
    {
        return md5(preg_replace('#^https?://(www\.)?#', '', self::getSiteUrl()));
    }
}
