"""What the words of an answer say: that it is no answer, or where it lies on a common scale.

A wording that is not recognised is never guessed at. It stays without an order, and the user can give one.
"""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from edgewise.data.read.cells import key

_NUMBERING = re.compile(r"^[(\[]?([+-]?\d+)\s*(?:[.):\]=]|\s-)\s*(?=[^\W\d])|^([+-]?\d+)-(?=[^\W\d])")
_REMARK = re.compile(r"\(.*?\)|\[.*?\]")
_NO_ANSWER = re.compile(
    r"(i )?(don t|dont|do not|doesn t|does not) (know|remember|apply|(want|wish) to (say|answer))|dk|d k|dk na"
    r"|refus\w*|(refused|declined?) to \w+|declined|no (answer|response|reply|data)|inap|inapplicable|n ?a|unknown"
    r"|not (answered|applicable|asked|ascertained|stated|available|in universe)|missing( (data|value))?|system missing"
    r"|skipped|legitimate skip|(i )?(prefer|(would )?rather) not( to)? \w+|can ?(t|not) (choose|say)"
    r"|weiss (ich )?nicht|keine angabe|k a|verweigert|ne sai[ts] pas|nsp|sans réponse|no sabe|no contesta"
    r"|weet (ik )?niet|geen antwoord|non so|não sabe"
)

# Each scale runs from low to high. A bar parts wordings of the same step.
SCALES = (
    "no|n|nein|non|nee|nej|nei|não|nao|nie|нет < maybe|perhaps|possibly < yes|y|ja|oui|sí|si|sì|sim|tak|да",
    "definitely not|definitely no < probably not|probably no < might or might not|maybe|possibly|unsure|not sure"
    " < probably|probably yes < definitely|definitely yes",
    "never|none of the time < almost never|hardly ever|very rarely < rarely|seldom|a little of the time"
    " < occasionally|once in a while < sometimes|some of the time < about half the time < fairly often|quite often"
    " < often|frequently|a good bit of the time < very often|very frequently < usually|mostly|most of the time"
    " < almost always|nearly always < always|all of the time|all the time|constantly",
    "not at all < several days < more than half the days|more than half of the days|over half the days"
    " < nearly every day|almost every day < every day",
    "never < yearly|once a year < a few times a year < less than monthly|less than once a month < monthly|once a month"
    " < a few times a month < less than once a week < weekly|once a week < a few times a week|several times a week"
    " < almost daily|almost every day|daily or almost daily < daily|every day|once a day < several times a day",
    "not at all|none|none at all|very slightly or not at all < very little < a little|a little bit|slightly|mildly"
    " < somewhat|some < moderately|a moderate amount < quite a bit|quite a lot|much < a lot|very|severely < very much"
    " < a great deal|extremely < completely",
    "none|no|absent|normal < minimal < very mild < mild|slight < moderate < moderately severe < severe < very severe"
    " < extreme|extremely severe",
    "none < very low|lowest < low|lo|lower < below average < mid|middle|medium|med|moderate|average|normal|intermediate"
    " < above average < high|hi|higher < very high|highest",
    "terrible < very poor|very bad < poor|bad < fair|average|ok|okay|neither good nor bad|neither poor nor good < good"
    " < very good|vgood < excellent",
    "much worse < worse < somewhat worse|slightly worse < same|the same|about the same|no change|unchanged"
    " < somewhat better|slightly better < better < much better",
    "none < few|a few < several|some < many < most < all",
    "very small < small < medium < large|big < very large",
    "never < former|past < current",
    "nie < selten < manchmal|gelegentlich < oft|häufig < sehr oft|meistens < immer",
    "jamais < rarement < parfois < souvent < très souvent < toujours",
    "nunca < casi nunca < a veces < a menudo < casi siempre < siempre",
    "off < on",
    "fail|failed < pass|passed",
    "failure < success",
    "wrong < right",
    "before|pre < after|post",
    "control|placebo < case|treatment|treated|intervention|patient",
    "short < long|tall",
    "young < old",
    "less < more",
    "below < above",
    "neg < pos",
    "f < t",
    "normal < abnormal",
    "alive < dead|died|deceased",
    "disabled < enabled",
)
_STEPS = [
    {wording: step for step, alike in enumerate(scale.split(" < ")) for wording in alike.split("|")} for scale in SCALES
]

# Scales with a word, its opposite and adverbs: "strongly disagree", "somewhat likely", "not at all important".
_OPPOSITES = {
    **{"absent": "present", "negative": "positive", "false": "true", "oppose": "support", "difficult": "easy"},
    **{"bad": "good", "poor": "good", "low": "high", "weak": "strong", "without": "with"},
}
_LOW_POLES = {"bad", "poor", "low", "false", "oppose", "disagree", "disapprove", "dissatisfied", "inaccurate"}
_LOW_POLES |= {f"un{pole}" for pole in ("likely", "important", "satisfied", "happy", "comfortable", "true", "helpful")}
_OPPOSING_PREFIXES = ("not ", "no ", "non ", "never ", "do not ", "don t ", "non", "un", "dis", "in", "im", "ir")
_ADVERBS = {
    **dict.fromkeys(("slightly", "mildly", "a little", "a bit"), 1),
    **dict.fromkeys(("somewhat", "tend to", "partly", "partially", "rather"), 2),
    **dict.fromkeys(("moderately", "fairly", "quite", "mostly"), 3),
    **dict.fromkeys(("very", "strongly", "highly", "definitely", "certainly"), 5),
    **dict.fromkeys(("very strongly", "extremely", "completely", "totally", "entirely", "fully"), 6),
}
_NO_ADVERB, _NOT_VERY, _NOT_AT_ALL = 4, 0.5, 7
_MIDPOINT = re.compile(r"neutral|undecided|uncertain|unsure|not sure|neither( .+ n?or .+)?")

# Looser signs of a rating scale, in more languages. They only keep a file's own order of codes.
_GRADED = re.compile(
    r"\d|\b(not|no|yes|never|always|very|often|some\w+|strongly|slightly|extremely|quite|fairly|little|less|more|neither"
    r"|neutral|low\w*|high\w*|under|over|poor|good|bad|mild|moderate\w*|severe|once|daily|weekly|(dis)?agree|primary"
    r"|secondary|bachelor\w*|degree|nicht|sehr|eher|nie|oft|wenig|niet|zeer|helemaal|nooit|(on)?eens|pas|très|plutôt"
    r"|jamais|muy|nada|poco|nunca|totalmente|molto|mai|muito|inte|ikke|helt|bardzo|не|очень|никогда)\b|非常|完全|全く|매우"
)


def means_no_answer(label: object) -> bool:
    """Whether a label is "Don't know", "8. Refused", "DK/NA" or their like."""
    parts = [_words(part) for part in re.split(r"[/,;]| or ", str(label))]
    return any(_NO_ANSWER.fullmatch(words) for words in (_words(label), *parts[:1]))


def natural_order(labels: Sequence[object]) -> list[int] | None:
    """The positions of the labels from lowest to highest, if they are all different steps of one known scale."""
    readings: tuple[Callable[[Sequence[object]], Sequence[float | None]], ...]
    readings = (_by_opposites, _by_scale, _by_yes_or_no, _by_numbering, _by_range)
    for reading in readings:
        ranks = [rank for rank in reading(labels) if rank is not None]
        if len(set(ranks)) == len(labels):
            return sorted(range(len(labels)), key=ranks.__getitem__)
    return None


def looks_graded(labels: Sequence[object], share: float = 0.3) -> bool:
    """Whether these could be the steps of a scale, although their order may not be known.

    More than a `share` of them must hold a word of degree, since one such as "Never married" proves nothing.
    """
    graded = sum(_GRADED.search(_words(label)) is not None for label in labels)
    return graded > share * len(labels) or natural_order(labels) is not None


def _words(label: object) -> str:
    """The label in lower case, without its number, its punctuation and remarks in brackets."""
    text = _NUMBERING.sub("", str(label).strip().casefold())
    return " ".join(re.findall(r"[^\W_]+", _REMARK.sub("", text) or text))


def _by_scale(labels: Sequence[object]) -> Sequence[float | None]:
    wordings = [_words(label) for label in labels]
    steps = next((steps for steps in _STEPS if all(wording in steps for wording in wordings)), {})
    return [steps.get(wording) for wording in wordings]


def _by_yes_or_no(labels: Sequence[object]) -> Sequence[float | None]:
    """As in "No, never", "Yes, sometimes", "Yes, often"."""
    parted = [_words(label).partition(" ") for label in labels]
    yeses = [rest for first, _, rest in parted if first == "yes"]
    steps = dict(zip(yeses, _by_scale(yeses) if len(yeses) > 1 else [0] * len(yeses), strict=True))
    return [steps[rest] if first == "yes" else -1 if first == "no" else None for first, _, rest in parted]


def _by_opposites(labels: Sequence[object]) -> Sequence[float | None]:
    """The sign says which pole a label names, and the size how strongly."""
    graded = [None if _MIDPOINT.fullmatch(words) else _split_adverb(words) for words in map(_words, labels)]
    poles = sorted({pole for pole, _ in filter(None, graded)}, key=len)
    for high in poles:
        lows = {prefix + high for prefix in _OPPOSING_PREFIXES} | {low for low in poles if _OPPOSITES.get(low) == high}
        if set(poles) <= {high, *lows}:
            # Alone, "very poor" and "strongly disagree" are the low end of their scale.
            sign = -1 if len(poles) == 1 and (high in _LOW_POLES or high.startswith("not ")) else 1
            return [0 if each is None else each[1] * (sign if each[0] == high else -1) for each in graded]
    return []


def _split_adverb(words: str) -> tuple[str, float]:
    if found := re.fullmatch(r"not at all (.+)|not (.+) at all", words):
        return f"not {found[1] or found[2]}", _NOT_AT_ALL
    if found := re.fullmatch(r"not (?:very|so|too) (.+)", words):
        return f"not {found[1]}", _NOT_VERY
    for adverb in sorted(_ADVERBS, key=len, reverse=True):
        if words.startswith(f"{adverb} ") or words.endswith(f" {adverb}"):
            return words.removeprefix(f"{adverb} ").removesuffix(f" {adverb}"), _ADVERBS[adverb]
    return words, _NO_ADVERB


def _by_numbering(labels: Sequence[object]) -> Sequence[float | None]:
    """As in "1 - Not at all", "2", "3 - Very much". Numbered names, such as "1. North", are no scale."""
    numbered = [_NUMBERING.match(str(label).strip()) for label in labels]
    bare = [number if isinstance(number := key(label), float) else None for label in labels]
    if all(numbered) and not any(_GRADED.search(_words(label)) for label in labels):
        return []
    return [float(found[1] or found[2]) if found else number for found, number in zip(numbered, bare, strict=True)]


def _by_range(labels: Sequence[object]) -> Sequence[float | None]:
    """As in "Under 18", "18-24", "25-34", "35+": ranges that do not overlap."""
    ranges = [_range(str(label).casefold()) for label in labels]
    known = sorted(filter(None, ranges))
    if len(known) < len(labels) or any(below[1] > above[0] for below, above in pairwise(known)):
        return []
    return [known.index(each) for each in ranges if each] if any(low < high for low, high in known) else []


def _range(text: str) -> tuple[float, float] | None:
    numbers = [float(n) for n in re.findall(r"\d+(?:\.\d+)?", re.sub(r"(?<=\d),(?=\d{3})", "", text))]
    if len(numbers) == 2 and numbers[0] < numbers[1] and re.search(r"\d\D{0,8}(-|–|to|and|,)\D{0,3}\d", text):
        return numbers[0], numbers[1]
    if len(numbers) != 1:
        return (0, 0) if text.strip() in ("none", "never") else None
    if re.search(r"[<≤]|\b(under|less|fewer|below|younger|up to)\b", text):
        return 0, numbers[0]
    if re.search(r"[>≥+]|\b(over|more|above|older|at least)\b", text):
        return numbers[0], float("inf")
    return (numbers[0], numbers[0]) if text.strip()[0].isdigit() else None
