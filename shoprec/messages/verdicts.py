"""The sentences that explain the filter's verdict on an item."""

from shoprec.messages.message import Message, MessageTemplate

VERDICT = MessageTemplate("verdicts.verdict", "{sentences: }")
NO_FEEDBACK = MessageTemplate("verdicts.no_feedback", "No stars, mark or readable opinion yet.")
FILTER_OFF = MessageTemplate("verdicts.filter_off", "The filter is off.")

# Evidence
MARK = MessageTemplate("verdicts.mark", "Mark {mark:.3g}.")
MARK_WITH_COUNT = MessageTemplate(
    "verdicts.mark_with_count", "Mark {mark:.3g} from {count:,} review.", "Mark {mark:.3g} from {count:,} reviews."
)
MARK_WITH_MEDIAN = MessageTemplate(
    "verdicts.mark_with_median", "Mark {mark:.3g}, where {median_mark:.3g} is usual in this shop."
)
MARK_WITH_COUNT_AND_MEDIAN = MessageTemplate(
    "verdicts.mark_with_count_and_median",
    "Mark {mark:.3g} from {count:,} review, where {median_mark:.3g} is usual in this shop.",
    "Mark {mark:.3g} from {count:,} reviews, where {median_mark:.3g} is usual in this shop.",
)
LATEST_REVIEWS_ONLY = MessageTemplate("verdicts.latest_reviews_only", "Only its latest reviews count here.")
STAR_COMPLAINTS = MessageTemplate(
    "verdicts.star_complaints",
    "{complaint_count:,} of {count:,} review gives 1 or 2 stars ({rate}; {baseline_rate} is usual in this shop).",
    "{complaint_count:,} of {count:,} reviews give 1 or 2 stars ({rate}; {baseline_rate} is usual in this shop).",
)
TEXT_COMPLAINTS = MessageTemplate(
    "verdicts.text_complaints",
    "{complaint_count:,} of {count:,} review text complains ({rate}; {baseline_rate} is usual in this shop).",
    "{complaint_count:,} of {count:,} review texts complain ({rate}; {baseline_rate} is usual in this shop).",
)
TAG_COMPLAINTS = MessageTemplate(
    "verdicts.tag_complaints",
    "{complaint_count:,} of {count:,} vote for its tags is a complaint ({rate}; {baseline_rate} is usual in this "
    "shop).",
    "{complaint_count:,} of {count:,} votes for its tags are complaints ({rate}; {baseline_rate} is usual in this "
    "shop).",
)
CONTRADICTIONS = MessageTemplate(
    "verdicts.contradictions",
    "{complaint_count:,} of {count:,} reviews with 4 or 5 stars complain in their text ({rate}; {baseline_rate} is "
    "usual in this shop).",
)
RETURNS_IN_SHOP = MessageTemplate(
    "verdicts.returns_in_shop",
    "{return_count:,} of {count:,} buyers returned it ({rate}; {baseline_rate} is usual in this shop).",
)
RETURNS_IN_CATEGORY = MessageTemplate(
    "verdicts.returns_in_category",
    "{return_count:,} of {count:,} buyers returned it ({rate}; {baseline_rate} is usual in its category).",
)
RETURNS_AMONG_SIMILAR = MessageTemplate(
    "verdicts.returns_among_similar",
    "{return_count:,} of {count:,} buyers returned it ({rate}; {baseline_rate} is usual for similar products).",
)
UNDER_ONE_PERCENT = MessageTemplate("verdicts.under_one_percent", "under 1%")
TOP_COMPLAINTS = MessageTemplate("verdicts.top_complaints", "Most common complaints: {tags:, }.")
TAG_WITH_COUNT = MessageTemplate("verdicts.tag_with_count", "{tag} ({count:,})")

# Conclusions
SIGNIFICANTLY_NEGATIVE = MessageTemplate("verdicts.significantly_negative", "That is too many to be bad luck.")
PREDICTED_NEGATIVE = MessageTemplate(
    "verdicts.predicted_negative", "Its feedback resembles that of this shop's products that disappoint their buyers."
)
INCONCLUSIVE = MessageTemplate("verdicts.inconclusive", "That does not yet set it apart from the other products.")
INSUFFICIENT_EVIDENCE = MessageTemplate("verdicts.insufficient_evidence", "That is too little to judge by.")
OFTEN_RETURNED = MessageTemplate("verdicts.often_returned", "That is too many returns to be bad luck.")
OVERRATED = MessageTemplate("verdicts.overrated", "Its stars are better than what its buyers write.")
LOW_RATED = MessageTemplate("verdicts.low_rated", "It is rated poorly, but not clearly worse than the other products.")
MIXED = MessageTemplate("verdicts.mixed", "Its feedback is not consistently good.")
IMPROVED = MessageTemplate("verdicts.improved", "Its latest reviews are better than its earlier ones.")

# Headings
POSITIVE_HEADING = MessageTemplate("verdicts.positive_heading", "Customers are happy.")
NEGATIVE_HEADING = MessageTemplate("verdicts.negative_heading", "Far more complaints than usual.")
PREDICTED_HEADING = MessageTemplate("verdicts.predicted_heading", "More complaints than usual.")
RETURNED_HEADING = MessageTemplate("verdicts.returned_heading", "Returned far more often than usual.")
OVERRATED_HEADING = MessageTemplate("verdicts.overrated_heading", "Words worse than stars.")
LOW_RATED_HEADING = MessageTemplate("verdicts.low_rated_heading", "Ratings are low.")
MIXED_HEADING = MessageTemplate("verdicts.mixed_heading", "Opinions are mixed.")
IMPROVED_HEADING = MessageTemplate("verdicts.improved_heading", "Reviews have improved.")
UNKNOWN_HEADING = MessageTemplate("verdicts.unknown_heading", "Too little evidence for a verdict.")
UNDECIDED_HEADING = MessageTemplate("verdicts.undecided_heading", "No verdict yet.")
HEADINGS_BY_CONCLUSION = {
    SIGNIFICANTLY_NEGATIVE.code: NEGATIVE_HEADING,
    PREDICTED_NEGATIVE.code: PREDICTED_HEADING,
    OFTEN_RETURNED.code: RETURNED_HEADING,
    OVERRATED.code: OVERRATED_HEADING,
    LOW_RATED.code: LOW_RATED_HEADING,
    MIXED.code: MIXED_HEADING,
    IMPROVED.code: IMPROVED_HEADING,
    INSUFFICIENT_EVIDENCE.code: UNKNOWN_HEADING,
    NO_FEEDBACK.code: UNKNOWN_HEADING,
}
HEADINGS_BY_FEEDBACK = {"positive": POSITIVE_HEADING, "negative": PREDICTED_HEADING, "unknown": UNDECIDED_HEADING}


def get_verdict_heading(feedback: str, verdict: str) -> Message:
    """Summarize `verdict` in a few words. A verdict without codes, as in format 1, is summarized by `feedback`."""
    sentences = verdict.params["sentences"] if isinstance(verdict, Message) else []
    headings = (HEADINGS_BY_CONCLUSION.get(sentence.code) for sentence in sentences)
    return next(filter(None, headings), HEADINGS_BY_FEEDBACK[feedback])()
