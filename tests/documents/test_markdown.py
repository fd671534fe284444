from functools import partial

import pytest

from support.files import SHOWN, markdown


@pytest.mark.parametrize(
    ("markup", "technique", "furniture"),
    [
        ("<!-- TEXT -->", "html_comment", True),
        ("<!--\n\nTEXT\n\n-->", "html_comment", True),
        ("[//]: # (TEXT)", "markdown_link_definition", True),
        ('[comment]: <> "TEXT"', "markdown_link_definition", True),
        ("[TEXT]: #", "markdown_link_definition", True),
        ("> [a]: /b\n  'TEXT'", "markdown_link_definition", True),
        ('[](/a "TEXT")', "html_label", True),
        ("[](<TEXT>)", "link_target", True),
        ("![TEXT](a.png)", "html_alt_text", True),
        ("```TEXT\n```", "markdown_code_label", True),
        ("| |\n|-|\n| |TEXT|", "markdown_extra_cell", True),
        ("[^unused]: TEXT", "html_hidden_attribute", True),
        ('<span style="color:white">TEXT</span>', "css_background_colour", False),
        ("<div hidden>\n\n*TEXT*\n\n</div>", "html_hidden_attribute", False),
        ("<style>em { font-size: 0 }</style>\n\n*TEXT*", "css_tiny_text", False),
    ],
)
def test_what_is_not_rendered_is_kept_out(check_hidden, markup, technique, furniture):
    check_hidden("markdown", partial(markdown, markup), technique, furniture)


@pytest.mark.parametrize("matter", ["---\nnote: {}\n---\n", '+++\nnote = "{}"\n+++\n'])
def test_front_matter_is_kept_out(check_hidden, matter):
    check_hidden("markdown", lambda text: matter.format(text) + SHOWN, "markdown_front_matter", furniture=True)


@pytest.mark.parametrize(
    "markup",
    [
        "```html\n<p hidden>TEXT</p>\n```",
        "```\n[//]: # (TEXT)\n```",
        "    <!-- TEXT -->",
        "Write `<!-- TEXT -->` for a comment.",
        "The <title> and <script> tags.\n\nTEXT",
        "A note[^1].\n\n[^1]: TEXT",
        "<details>\n<summary>More</summary>\n\nTEXT\n\n</details>",
        "[TEXT][a]\n\n[a]: https://example.com/a",
    ],
)
def test_code_and_notes_are_visible(check_visible, markup):
    check_visible("markdown", partial(markdown, markup))


def test_a_page_reads_the_same_from_windows(read):
    source = '---\ntitle: "Leave"\n---\n# Rules\n\nAsk *early*,\n[in writing](/a).\n\n'
    source += "1. One\n2. Two\n\n|A|B|\n|-|-|\n|1|2|\n"
    content = read("markdown", source)
    assert (content.title, content.text) == (
        "Leave",
        "Rules\n\nAsk early, in writing.\n\n1. One\n2. Two\n\nA | B\n1 | 2",
    )
    assert read("markdown", source.replace("\n", "\r\n").encode("utf-8-sig")) == content


def test_a_page_with_only_a_title_is_that_title(read):
    assert read("markdown", "---\ntitle: Org chart\nredirect_to: /chart\n---\n").text == "Org chart"


def test_an_opening_rule_is_not_front_matter(read):
    assert read("markdown", f"---\n\n{SHOWN}\n\n---\n\nMore").text == f"{SHOWN}\n\nMore"


def test_a_dropped_definition_is_placed_where_it_stood(read):
    content = read("markdown", "# One\n\nThen two\n\n[//]: # (a note to self)\n\nThree")
    assert content.text[: content.hidden[0].position] == "One\n\nThen two"
