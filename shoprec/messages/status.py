"""The faults that `shoprec status` and the dashboard report."""

from shoprec.messages.message import MessageTemplate

RUN_FAILED = MessageTemplate("status.run_failed", "Run {run_id} failed. {error}")
NO_LISTS = MessageTemplate("status.no_lists", "There are no lists yet. Make them with `shoprec run`.")
LISTS_STALE = MessageTemplate(
    "status.lists_stale",
    "The lists are stale: new ones were due at {due_time}. Run now, in the dashboard or with `shoprec run`, and keep "
    "`shoprec serve` or `shoprec daemon` running.",
)
ARTIFACT_DAMAGED = MessageTemplate(
    "status.artifact_damaged",
    "The model file {path} is missing or damaged, so lists on request fall back to the stored lists. The next run "
    "rebuilds it.",
)
