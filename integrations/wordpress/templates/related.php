<?php

/**
 * Replaces `single-product/related.php`, and renders that template with shoprec's products.
 *
 * @var array $args The arguments of the replaced template.
 */

defined('ABSPATH') || exit;

echo Shoprec\Placements::renderRelatedTemplate($args);
