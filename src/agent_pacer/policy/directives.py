"""Budget directives: `+500k`, `+$5`, `+20min` and `+10%/week`, in a prompt or in PACER_BUDGET."""

import re
import unicodedata

from agent_pacer import wording
from agent_pacer.errors import PacerError
from agent_pacer.policy import amounts
from agent_pacer.policy.amounts import NUMBER, TIME_UNIT
from agent_pacer.policy.units import FIVE_HOUR, TIME, TOKENS, USD, WEEK, Unit
from agent_pacer.record import Record

VARIABLE = "PACER_BUDGET"
_REACH = 400  # directives stand within this many characters of either end of a prompt

_WITH_UNIT = rf"\+(?:\$(?:{NUMBER})|(?:{NUMBER})k|(?:{NUMBER})%/(?:week|5h)|(?:(?:{NUMBER})(?:{TIME_UNIT}))+)"
_BARE = r"\+[1-9](?:[0-9]{3,6}|[0-9]{0,2},[0-9]{3}|,[0-9]{3},[0-9]{3})"
_PREFIX = re.compile(r"\s*(?:(?:ultracode|@claude|/[\w:.-]+)(?::\s*|\s+))*", re.I)
# Scripts without spaces, such as Japanese, may follow a directive at once.
_LEADING = re.compile(rf"({_WITH_UNIT}|{_BARE})(?:[,.:;]?(?:\s+|$)|[,:](?=[^\W\d])|(?=[\u3001-\ud7ff]))", re.I)
# Where a directive could stand: what can hardly be anything else, and what can. A shell turns "+$2.50" into "+.50".
_BOTCHED = re.compile(
    rf"(?:\+(?:\.[0-9][0-9]|\$[0-9.,]+[km]|[0-9.,]+(?:\$|usd|dollars?|mn|tok|tokens|h[0-9]+|_[0-9_]+))"
    rf"|(?:{_WITH_UNIT}){{2,}}|(?:{_WITH_UNIT})/\w+)(?=[,:;]?(?:\s|$))",
    re.I,
)
_DOUBTFUL = re.compile(
    rf"\+(?:0|[0-9]+d|[€£¥][0-9.,]+|[0-9.,]+[€£¥]|[0-9.,]+ (?:k|{TIME_UNIT})|(?= [^\n]*\n?\Z))(?=\s|$)", re.I
)
_SHARE = re.compile(r"\+[0-9.,]+ ?%(?:/\w+)?(?=[,.:;]?(?:\s|$))")
_CURE = "Write a budget like +500k, +$5 or +20min, and in a shell put single quotes around a $."
_TRAILING = re.compile(rf"(?:\n {{0,3}}|[.!?][\"')\u201d]?[ \t]+|\u3002 ?)((?:{_WITH_UNIT}(?:,? +|\.?\Z))+)\Z", re.I)
_LAST_WORD = re.compile(rf"\S[ \t]+({_WITH_UNIT})\Z", re.I)
_ABBREVIATION = re.compile(r"(?:\b(?:e\.g|i\.e|vs|approx|ca|cf|est|incl)|\.\.)\Z", re.I)


class Directives(Record):
    amounts: dict[str, float]
    vague: str | None = None  # a lower-case `m`, taken for millions unless that would raise a limit
    stray: str | None = None  # what may have been meant as a directive, and may as well be text
    leads_with_stray: bool = False


def from_prompt(prompt: str) -> Directives:
    leading, rest = _leading(prompt)
    _refuse_share(rest)
    if botched := _BOTCHED.match(rest):
        raise not_a_budget(botched[0])
    found = _read(leading + _trailing(prompt.rstrip()))
    if doubtful := _DOUBTFUL.match(rest):
        found.stray, found.leads_with_stray = doubtful[0], True
    elif not found.amounts and (last := _LAST_WORD.search(_normal(prompt.rstrip()[-_REACH:]))):
        found.stray = None if _in_pasted_block(prompt) else last[1]
    return found


def stray(word: str) -> str:
    cure = "To set one, start the prompt with it." if re.fullmatch(_WITH_UNIT, word, re.I) else _CURE
    return f'"{wording.plain(word, 40)}" was taken for text, and sets no limit. {cure}'


def from_words(text: str) -> Directives:
    """Where nothing but directives is expected."""
    words = ["+" + word.lstrip("+") for word in re.split(r"[\s;]+|,(?![0-9])", _normal(text)) if word]
    if not words:
        raise PacerError(f"No amount was given. {_CURE}")
    for word in words:
        if not re.fullmatch(f"{_WITH_UNIT}|{_BARE}", word, re.I):
            _refuse_share(word)
            raise not_a_budget(word)
    return _read(words)


def from_variable(value: str) -> Directives:
    try:
        return from_words(value)
    except PacerError as error:
        raise PacerError(f"{VARIABLE}: {error}") from None


def _refuse_share(text: str) -> None:
    """Taken for text, it would leave a job with no limit that someone meant to have one."""
    if share := _SHARE.match(text):
        raise PacerError(
            f"{wording.plain(share[0], 40)} is not a budget. Write a share of a quota like +10%/week or +50%/5h."
        )


def not_a_budget(word: str) -> PacerError:
    return PacerError(f"{wording.plain(word, 40)} is not a budget. {_CURE}")


def ambiguous(word: str) -> PacerError:
    number = word[:-1]
    return PacerError(f"{word} could be minutes or millions of tokens. Write {number}min or {number}M.")


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("\r\n", "\n").lstrip("\ufeff")


def _leading(prompt: str) -> tuple[list[str], str]:
    """The directives, and the text that follows them."""
    head = _normal(prompt.lstrip()[:_REACH])
    prefix = _PREFIX.match(head)
    position, words = prefix.end() if prefix else 0, []
    while found := _LEADING.match(head, position):
        words.append(found[1])
        position = found.end()
    return words, head[position:]


def _trailing(prompt: str) -> list[str]:
    tail = _normal(prompt[-_REACH:])
    found = _TRAILING.search(tail)
    if not found or _in_pasted_block(prompt):
        return []
    line = tail[: found.start(1)].rpartition("\n")[2]
    quoted = line.count("`") % 2 or line.count('"') % 2 or line.count("\u201c") > line.count("\u201d")
    if quoted or line.lstrip().startswith(">") or line.startswith(("    ", "\t")):
        return []
    if line.strip() and _ABBREVIATION.search(tail[: found.start()]):
        return []
    return [word.rstrip(",.") for word in found[1].split()]


def _in_pasted_block(prompt: str) -> bool:
    """Whether the last line belongs to an open code fence, or to a diff."""
    fences = len(re.findall(r"^ {0,3}(?:```|~~~)", prompt, re.M))
    paragraph = re.split(r"\r?\n\r?\n|\n```", prompt)[-1]
    return fences % 2 == 1 or bool(re.search(r"^@@ -\d", paragraph, re.M))


def _unit(word: str) -> Unit:
    if "%" in word:
        return FIVE_HOUR if word.lower().endswith("5h") else WEEK
    return USD if "$" in word else TOKENS if re.fullmatch(rf"\+(?:{NUMBER})[km]?", word, re.I) else TIME


def _read(words: list[str]) -> Directives:
    found = Directives(amounts={})
    for word in words:
        unit = _unit(word)
        try:
            value = amounts.parse(unit, word[1:].partition("/")[0])
        except ValueError as error:
            raise PacerError(f"{wording.plain(word, 40)} {error}.") from None
        if unit is TOKENS and word.endswith("m"):
            if value >= 5_000_000:
                raise ambiguous(word)
            found.vague = word
        if found.amounts.setdefault(unit.name, value) != value:
            both = f"{unit.show(found.amounts[unit.name])} and {unit.show(value)}"
            raise PacerError(f"Two directives set the same limit, to {both}. Keep one.")
    return found
