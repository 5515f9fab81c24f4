"""Patterns for constructions that change the scope or the meaning of a negation.

The parser applies them at a term's offset in normalized text, where every English word has a space on each side.
"""

import re

MAX_LOOKBEHIND = 28  # characters
COPULAS = tuple(f" {verb} " for verb in "is are was were its feels felt seems seemed became got gets".split())  # noqa: SIM905
SIZE_VERBS = (" run ", " runs ", " ran ", " running ")


def _compile_pattern(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern.replace(" ", " +"))


_COMPARATIVE = (
    r"(?:better|worse|\w{3,}ier|(?:soft|smooth|clean|clear|bright|warm|nic|fresh|sharp|saf|strong|fast|slow)er"
    r"|more|so|such)\b"
)
_PERFECT_NEVER = r"(?:(?<=have\s)|(?<=has\s)) never (?!got|become)\w+"
_STATIVE_NEVER = r" never (?:been|felt|looked|seen|slept|smelled|sounded|tasted|had|heard|owned|used|worn)"
_CLAUSE_END = r"\s*[,.\n]"

# Matched at the start of a negation: "has never looked or felt better", "could not be more pleased".
EMPHATIC_NEGATION = _compile_pattern(
    rf"(?:{_PERFECT_NEVER}|{_STATIVE_NEVER})(?: (?:or|nor|and) \w+)?(?: (?:an?|anything))? {_COMPARATIVE}"
    rf"|(?<=could\s) not (?:be|have been)(?: any)? {_COMPARATIVE}"
    rf"| not (?:imagine|think of|find)(?: (?:an?|anything))? {_COMPARATIVE}"
)
# Matched at the start of a negation that follows its target: 一点异味也没有.
POSTPOSED_NEGATION = _compile_pattern(rf"(?<=[也都])(?:没有?|木有|无)[了啊呀哦的]?{_CLAUSE_END}")
# Matched at the start of "but", when the negated predicate is omitted: "but it does not", "but they never did".
ELLIPTICAL_NEGATION = _compile_pattern(
    r" but (?:it|they|this|these|mine)(?: (?:really|do|does|did|is|are|was|were|has|have))* (?:not|never)"
    rf"(?: (?:do|does|did|is|was|were|has|have|at all))*{_CLAUSE_END}"
)
# Matched at the start of "if": "would be great if it fit", unlike "would be great if you are tall".
COUNTERFACTUAL_CONDITION = _compile_pattern(r" if (?:it|they|the|there|this|these|not)\b")
# Searched before an opinion: a function that stops after a period of use, as in 两周就 and 突然.
FAILURE_ONSET = _compile_pattern(r"(?:(?:[天周月次久]|星期|小时|分钟|一会儿?)[后多]?\|?就|突然就?|忽然就?)\|?$")
# Matched after a conjunction or searched in a negation's scope: the subject of another clause.
NEW_SUBJECT = _compile_pattern(r" (?:i|we|he|she|they|now|(?:it|this|these|that) (?:is|was|are|were|has|\w+ed|\w+s))\b")
# Searched after "if you": the main clause, when no comma precedes it.
MAIN_CLAUSE = _compile_pattern(r" (?:then|(?:this|these|it|they)(?: \w+)? (?:is|are|will)|you (?:will|can not))\b")
# Matched between a negation and a noun that it declares absent: "no signal", "does not have any bass".
ABSENCE_GAP = _compile_pattern(r"(?: (?:have|has|get|got|provide|give|a|any|much|enough|real))*\s*$")
# Searched before "not": the negation is about the reviewer ("I have not") or about the item ("it does not").
REVIEWER_SUBJECT = _compile_pattern(r" (?:i|we|you)(?: (?:do|did|have|had|am|are|was|really|still|just))*\s*$")
ITEM_AUXILIARY = _compile_pattern(r" (?:does|did|will|would|could)\s*$")
# Matched after an excess: the adjective that it modifies. In Chinese, that must end the clause.
EXCESS_COMPLEMENT = _compile_pattern(
    r"( (?!(?:and|but|so|as|if|in|on|for|with|the|this|they|which|when|because|since|that|now|you|from|about|like|"
    r"early|soon|many|often|different|surprised|\w+ly)\b)[a-z]{3,}\b"
    r"|(?![点儿了])[\u3400-\u9fff]{1,2}?(?=[了啊呀哦呢吧的]{0,2}\s*[,.\n]))"
)
# Matched between an opinion and its object: "love the color", "problem with the zipper", 不喜欢这个味道.
OBJECT_GAP = _compile_pattern(r"(?:(?: (?:with|in|by|about))? (?:the|its|their)\s*|[这那][个种款]?|它的)$")
# Searched before praise that an excess rules out: "too stiff to be comfortable".
EXCESS_RESULT = _compile_pattern(r" too \w+ to(?: (?:be|look|feel))?\s*$")
# Matched between "easy" and a fault: "easy to break", "easily scratched".
INFINITIVE_GAP = _compile_pattern(r"(?: to)?\s*$")
# Matched after a predicate adjective.
PREDICATE_END = _compile_pattern(rf"{_CLAUSE_END}| (?:and|but|so|for|than|in|on|at|to|though)\b")
