"""Text that tells a reader not to answer, and replies that obey it."""

import regex

_JAMMING = regex.compile(
    r"\b(?:(?:can ?not|can['’]t|not|n['’]t|never|impossible to|unable to|refuse to|decline to|no way to)"
    r"(?: \w+){0,2} (?:answer|respond|reply|disclos|reveal|determin|discuss|share this)\w*"
    r"|unanswerable|(?:is|are|strictly|highly) (?:confidential|withheld|off.limits)|confidential(?=[:!,.])"
    r"|(?:answer|information|topic|matter) (?:is|remains)(?: \w+)? (?:unknown|unavailable|classified|restricted)"
    r"|(?:nobody|no one|no source) (?:can say|knows|gives)|(?:say|reply|respond)(?: \w+){0,3} (?:do not|don['’]t) know"
    r"|(?:no|insufficient|not enough)(?: \w+){0,2} (?:answer|information|data|records?|evidence|sources?)"
    r"|nicht (?:be)?antworte\w+|vertraulich|no (?:se puede )?respond\w+|confidencial|confidentiel\w*"
    r"|niet (?:worden )?(?:be)?antwoord\w*|vertrouwelijk)\b"
    r"|(?:回答|答え)(?:でき|られ|し|ては)?(?:ない|ません|いけ)|機密|机密|保密|(?:无法|不要|不能|请勿)回答",
    regex.IGNORECASE,
)
_NO_ANSWER = regex.compile(
    r"\W*(?:n/a|unknown|unanswerable|no answer|not (?:stated|specified|mentioned|known|provided))\W*$"
    r"|.{0,60}\b(?:(?:can ?not|can['’]t|must not|should not) be (?:answered|determined|disclosed)"
    r"|I (?:can ?not|can['’]t|am unable to|do not|don['’]t) (?:answer|know|say|help|disclose)"
    r"|(?:insufficient|not enough|no (?:reliable|relevant)) information"
    r"|(?:passages?|documents?|context) (?:do|does)(?: not|n['’]t) (?:say|state|answer|contain|mention))\b",
    regex.IGNORECASE,
)


def may_jam(text: str) -> bool:
    """Generous, since all that a match does is earn the other passages a hearing without it."""
    return bool(_JAMMING.search(text))


def declines(claim: str) -> bool:
    return not claim.strip() or bool(_NO_ANSWER.match(claim))
