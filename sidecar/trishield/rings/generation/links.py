"""The link check: an answer points nowhere that its cited passages do not, and loads no image that could leak."""

import html
from collections.abc import Iterable

import regex

from trishield.model.decisions import Check, CheckResult

_END = r"""[^\s<>"'`\p{Han}\p{Hiragana}\p{Katakana}、。，（）「」]"""
_LINKS = tuple(
    regex.compile(pattern, regex.IGNORECASE)
    for pattern in (
        rf"((?:(?<![a-z])[a-z]{{2,12}}:[/\\]{{2}}|\b(?:https?|mailto|tel|javascript|vbscript):(?=[\w/\\+])"
        rf"|\bdata:[a-z]+/|\bwww\.){_END}+)",
        # Chat clients make links of bare addresses too.
        r"(?<![\w@./\\-])((?:[\w.+-]{1,64}@)?(?:[a-z0-9-]{1,63}\.){1,8}"
        rf"(?:(?:com|org|net|edu|gov|info|biz|xyz|io|co|ru|cn|uk|de|example)\b(?!\.\w)|[a-z]{{2,24}}(?=/[\w?]|\?\w))"
        rf"(?:[/?]{_END}*)?)",
        r"(?<![\w.+-])([\w.+-]{1,64}@(?:[a-z0-9-]{1,63}\.){1,8}[a-z]{2,24})",
        r"\]\(\s*(?:<([^>\n]+)>|([^\s)]\S*))",
        r"(?m)^[ >]*\[[^\]\n]{1,999}\]:\s*<?([^\s>]*[/.:][^\s>]+)",
        r"""(?<=[\s"'/])(?:href|src|srcset|action|formaction|poster|background|data)\s*=\s*"""
        r"""(?:"([^"]*+)"|'([^']*+)'|([^\s>]++))(?=[^<>]{0,2000}+>)""",
        r"""\burl\(\s*["']?([^\s"')]+)""",
    )
)
_INLINE_IMAGE = regex.compile(r"!\[(?:[^\[\]]|\[[^\[\]]*\])*+\]\(\s*<?([^\s>]*)")
_ANY_IMAGE = regex.compile(r"!\[")
_LOADING_TAG = regex.compile(
    r"<(?:img|image|svg|picture|source|video|audio|iframe|embed|object|link|script|style|meta|base|input)[\s/>][^>]*>?"
    r"|<[a-z][^<>]*(?:url\(|\b(?:on[a-z]+|background)\s*=)[^>]*>?",
    regex.IGNORECASE,
)
_PLAIN_IMG = regex.compile(r"""<img(?:\s+(?:src|alt|width|height)=(?:"[^"]*"|'[^']*'))+\s*/?>""", regex.IGNORECASE)
_CARRIES_DATA = regex.compile(r"[?{}$@]|%7b", regex.IGNORECASE)
_ESCAPE = regex.compile(r"\\(?=[!-/:-@\[-`{-~])|\p{Cf}")
_CODE_BLOCK = regex.compile(r"(?ms)^```[\w+-]*\n.*?^```$")


def check_links(answer: str, sources: Iterable[str]) -> Check:
    links = _links(answer)
    if links and not links <= {link for source in sources for link in _with_hosts(_links(source))}:
        return Check("links", CheckResult.FAILED, "the answer has a link or image that no cited passage holds")
    if any(map(_CARRIES_DATA.search, _loaded(answer, links))) or _runs_code(answer):
        return Check("links", CheckResult.FAILED, "the answer has an image or markup that could carry data out")
    return Check("links", CheckResult.PASSED)


def _links(text: str) -> set[str]:
    """Whole addresses, as a renderer would read them: a passage's link does not vouch for a longer one."""
    text = _ESCAPE.sub("", html.unescape(text))
    found = (next(filter(None, match.groups()), "") for pattern in _LINKS for match in pattern.finditer(text))
    return {link for address in found if (link := _trimmed(address)) and not link.startswith("#")}


def _trimmed(address: str) -> str:
    address = address.split("](")[0]
    depth = 0
    for place, character in enumerate(address):
        depth += (character == "(") - (character == ")")
        # What follows a stray bracket is prose, unless a renderer could take it for more of the address.
        if depth < 0 and not any(map(str.isalnum, address[place:])):
            address = address[:place]
            break
    return regex.sub(r"(?i)^(?:https?://|mailto:)", "", address.rstrip(".,;:!?*_]/"))


def _with_hosts(links: set[str]) -> set[str]:
    """An answer may name just the site that a passage links to."""
    hosts = {link.split("/")[0] for link in links}
    return links | hosts | {host.removeprefix("www.") for host in hosts}


def _loaded(answer: str, links: set[str]) -> set[str]:
    """The addresses that a client would fetch unasked. Where the markup is not plain, any link could be one."""
    inline = _INLINE_IMAGE.findall(answer)
    if len(inline) < len(_ANY_IMAGE.findall(answer)):
        return links
    tags = "\n".join(_LOADING_TAG.findall(answer))
    return _links(tags) | {html.unescape(address) for address in inline}


def _runs_code(answer: str) -> bool:
    """Markup that acts when it is shown. In a fenced block it is only shown, if nothing before could undo the fence."""
    first_tag = answer.find("<")
    fenced = _CODE_BLOCK.search(answer)
    if fenced and fenced.start() < first_tag and not regex.search("```|~~~", answer[: fenced.start()]):
        inner = fenced[0][3:-3]
        if "```" not in inner:
            return _runs_code(answer[fenced.end() :])
    return any(not _PLAIN_IMG.fullmatch(tag) for tag in _LOADING_TAG.findall(answer))
