"""The progress and the outcome of a background task."""

from shoprec.messages.message import MessageTemplate

READING_FILE = MessageTemplate("tasks.reading_file", "Reading {path}")
ROWS_READ = MessageTemplate("tasks.rows_read", "Read {row_count:,} rows of {name} so far")
CRAWLING = MessageTemplate("tasks.crawling", "Crawling {url}")
PAGES_READ = MessageTemplate(
    "tasks.pages_read", "Read {page_count:,} pages so far: {item_count:,} products, {review_count:,} reviews"
)
STOPPED = MessageTemplate("tasks.stopped", "It was stopped from the dashboard.")
SERVER_STOPPED = MessageTemplate("tasks.server_stopped", "The server stopped before it ended. Start it again.")
IMPORT_UNDONE = MessageTemplate(
    "tasks.import_undone", "Undid import {import_id}: {row_count:,} rows removed or restored."
)
WORKER_FAILED = MessageTemplate(
    "tasks.worker_failed",
    "The process that did this ended unexpectedly. The server may be short of memory; see its log.",
)
