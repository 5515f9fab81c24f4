<?php

namespace Shoprec;

/** What the storefront script knows about a visitor. Without consent, both ids are null and there are no views. */
final class Visit
{
    public const COOKIE = 'shoprec_visit';

    public ?string $visitorId;
    public ?string $sessionId;
    /** @var int[] Oldest first. */
    public array $views;

    public function __construct(array $fields)
    {
        $fields = Settings::getTrackingMode() === 'off' ? [] : $fields;
        $this->visitorId = self::parseId($fields['visitorId'] ?? null);
        $this->sessionId = self::parseId($fields['sessionId'] ?? null);
        $this->views = ProductList::parseIds($fields['views'] ?? []);
    }

    public static function fromCookie(): self
    {
        $cookie = $_COOKIE[self::COOKIE] ?? null;
        $ids = explode('.', is_string($cookie) ? $cookie : '');
        return new self(['visitorId' => $ids[0], 'sessionId' => $ids[1] ?? null]);
    }

    /** @param mixed $value */
    private static function parseId($value): ?string
    {
        return is_string($value) && preg_match('/^[\w-]{1,128}$/D', $value) ? $value : null;
    }
}
