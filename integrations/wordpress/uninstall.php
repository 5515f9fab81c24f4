<?php

namespace Shoprec;

defined('WP_UNINSTALL_PLUGIN') || exit;

require_once __DIR__ . '/shoprec.php';

if (is_multisite()) {
    foreach (get_sites(['fields' => 'ids', 'number' => 0]) as $siteId) {
        switch_to_blog($siteId);
        Uninstaller::deleteSiteData();
        restore_current_blog();
    }
} else {
    Uninstaller::deleteSiteData();
}
