"""Errors and warnings that are recorded with a run."""

from shoprec.messages.message import Message, MessageTemplate

# Errors
KILLED = MessageTemplate("runs.killed", "The process was killed, or the machine stopped, before the run ended.")
INTERRUPTED = MessageTemplate("runs.interrupted", "It was interrupted.")
UNEXPECTED_ERROR = MessageTemplate("runs.unexpected_error", "{error_type}: {error}")
PROCESS_FAILED = MessageTemplate("runs.process_failed", "Its process ended with status {exit_code}.")
DEADLINE_EXCEEDED = MessageTemplate(
    "runs.deadline_exceeded", "It was stopped after schedule.deadline_minutes ({minutes:g})."
)
DAEMON_STOPPED = MessageTemplate("runs.daemon_stopped", "It was stopped together with the daemon.")
RULES_VIOLATED = MessageTemplate(
    "runs.rules_violated", "The new lists break a rule, so the old ones stay. Please report this: {violations: }"
)
ELIGIBLE_ITEMS_DROPPED = MessageTemplate(
    "runs.eligible_items_dropped",
    "Only {count:,} product could be shown, against {previous_count:,} in the last run, so the old lists stay. The "
    "shop now has {item_counts:, }. If that is correct, publish anyway (`shoprec run --accept`); if an import caused "
    "it, undo that on the dashboard's Data page (`shoprec import --undo N`).",
    "Only {count:,} products could be shown, against {previous_count:,} in the last run, so the old lists stay. The "
    "shop now has {item_counts:, }. If that is correct, publish anyway (`shoprec run --accept`); if an import caused "
    "it, undo that on the dashboard's Data page (`shoprec import --undo N`).",
)
ITEM_COUNT = MessageTemplate("runs.item_count", "{count:,} product", "{count:,} products")
DELISTED_COUNT = MessageTemplate("runs.delisted_count", "{count:,} delisted")
SOLD_OUT_COUNT = MessageTemplate("runs.sold_out_count", "{count:,} sold out")
WITHHELD_COUNT = MessageTemplate("runs.withheld_count", "{count:,} withheld")
HIDDEN_COUNT = MessageTemplate("runs.hidden_count", "{count:,} hidden")
PROVISIONAL_COUNT = MessageTemplate("runs.provisional_count", "{count:,} provisional")

# Warnings
SOURCE_FAILED = MessageTemplate(
    "runs.source_failed", "A source failed, and the run continued with the data already imported. {error}"
)
SOURCE_PROBLEM = MessageTemplate("runs.source_problem", "{source}: {problem}")
NO_MATCHING_FILE = MessageTemplate(
    "runs.no_matching_file", "No file matches {pattern!r}. Check that source in shoprec.toml."
)
DELISTING_SKIPPED = MessageTemplate("runs.delisting_skipped", "Nothing was delisted, because a file was refused.")
ORDERS_WITHOUT_LINES = MessageTemplate(
    "runs.orders_without_lines",
    "{count:,} of the orders has no lines. Import the export that contains them, which for Taobao is the 宝贝报表.",
    "{count:,} of the orders have no lines. Import the export that contains them, which for Taobao is the 宝贝报表.",
)
ORDERS_STALE = MessageTemplate(
    "runs.orders_stale",
    "The newest order is {count:,} day old, which is unusually long for this shop. Check that orders still arrive.",
    "The newest order is {count:,} days old, which is unusually long for this shop. Check that orders still arrive.",
)
FOREIGN_REVIEWS = MessageTemplate(
    "runs.foreign_reviews",
    "The lexicon cannot read the language of {count:,} of the reviews. It counts by its stars alone.",
    "The lexicon cannot read the language of {count:,} of the reviews. They count by their stars alone.",
)
FOREIGN_REVIEWS_WITH_CLASSIFIER = MessageTemplate(
    "runs.foreign_reviews_with_classifier",
    "The lexicon cannot read the language of {count:,} of the reviews. It counts by its stars and by the words "
    "learned from the shop's other reviews.",
    "The lexicon cannot read the language of {count:,} of the reviews. They count by their stars and by the words "
    "learned from the shop's other reviews.",
)
MODEL_SKIPPED = MessageTemplate("runs.model_skipped", "recommend.also: {error}")
NO_RATINGS = MessageTemplate(
    "runs.no_ratings",
    "The lfm and lfm-cf models learn from ratings, and this shop has no review by a known shopper. Choose "
    "`one-class`, which learns from purchases.",
)
EXPORT_FAILED = MessageTemplate(
    "runs.export_failed", "The export to {path} failed, and that file is unchanged. {error}"
)


def is_failure(warning: str) -> bool:
    """Return whether `warning` reports a failed source or export, which makes its run partial."""
    return isinstance(warning, Message) and warning.code in (SOURCE_FAILED.code, EXPORT_FAILED.code)
