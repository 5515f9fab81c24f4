<?php

return [
    'dependencies' => ['wp-block-editor', 'wp-blocks', 'wp-components', 'wp-element'],
    'version' => filemtime(__DIR__ . '/editor.js'),
];
