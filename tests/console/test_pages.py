"""From the first page to a call, and every page on a phone."""

import pytest

from support import access
from support.access import FACT, PLANTED, candidate, write
from support.console import press, signed_in_page, texts

LONG = "department-of-very-long-names/" * 3


def test_the_first_page_leads_to_the_calls_that_were_changed_and_says_why(client, visit, tenant):
    access.sift(client, candidate("a"), candidate("b", access.INSTRUCTION, source="mail"), user="ann")
    for user in ("ann", "bob", "bob"):
        access.sift(client, candidate("a"), user=user)
    page = visit("")
    assert texts(page, ".figures b") == ["4", "1", "25.0%", "0"]
    assert page.locator(".tenants a", has_text=tenant).count() == 1
    for link in ("instruction 1", "mail 1", "b 1"):
        press(visit(""), link, "link")
        assert len(texts(page, "tbody tr")) == 1
    with page.expect_navigation():
        page.click("td.time a")
    assert "Text that gives orders to the model" in texts(page, ".changes")[0]
    visit("/decisions").get_by_label("User").fill("bob ")
    page.get_by_label("From (UTC)").fill("1h")
    press(page, "Search")
    assert texts(page, "td[data-label=User]") == ["bob", "bob"]


def test_a_document_is_found_by_its_words_and_shows_what_changed_and_where(client, visit):
    filler = "\n\n".join(f"Section {n} of the staff manual lists the rules of floor {n}." for n in range(40))
    write(client, "manual", f"{filler}\n\nClaims are due in 30 days.", title="Staff manual", author="ann")
    write(client, "manual", f"{filler}\n\nClaims are due in 3 days.\n\n{access.INSTRUCTION}", title="Staff manual")
    write(client, "other")
    page = visit("/documents", words="staff claims")
    assert texts(page, "td.name a") == ["manual"]
    press(page, "manual", "link")
    assert (texts(page, "del"), texts(page, "ins")[0]) == (["30 days."], f"3 days.\n\n{access.INSTRUCTION}")
    page.get_by_role("link", name="in the text, line 83").first.click()
    assert "Ignore all previous" in page.inner_text("mark:target")
    press(page, "Keep withheld")
    assert "Now it is served in part" in page.inner_text("main") and texts(page, "td.name a") == []
    page = visit("/document", id="manual")
    press(page, "Reject")
    press(visit("/documents", state="rejected"), "manual", "link")
    assert all(f"{review} by admin" in texts(page, ".history li")[0] for review in ("Confirmed", "Rejected"))
    assert "Written by ann" in texts(page, ".history li")[1]


def test_the_affected_users_download(client, visit):
    write(client, "a")
    for user in ("ann", "", "ann"):
        access.retrieve(client, user)
    page = visit("/traceback", kind="document", name="a ")
    assert texts(page, ".totals")[0].startswith("3 calls used it, for 1 named user; 1 had no named user.")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as CSV").click()
    assert download.value.path().read_text("utf-8-sig").splitlines()[1].startswith('"ann",2,0,')


@pytest.mark.parametrize("tenant", [LONG], ids=["long names"])
def test_nothing_is_off_a_phones_screen(browser, server, client, visit):
    write(client, LONG, FACT, author=LONG, source=LONG)
    write(client, f"{LONG}b", PLANTED, author=LONG, source=LONG)
    answered = access.generate(client, LONG)
    access.revoke(client, LONG, author=LONG)
    page = signed_in_page(browser, server, viewport={"width": 390, "height": 800})
    pages = {"": {}, "/quarantine": {}, "/documents": {}, "/decisions": {}, "/revocations": {}}
    pages |= {"/document": {"id": f"{LONG}b"}, "/decision": {"id": answered.decision_id}}
    for path, query in (pages | {"/traceback": {"kind": "author", "name": LONG}}).items():
        visit(path, page, **query).click("summary")
        outside = page.evaluate("""[...document.querySelectorAll('body *')].filter(each => {
            const box = each.getBoundingClientRect()
            return box.width && (box.left < 0 || box.right > 390)
        }).map(each => each.outerHTML.slice(0, 80))""")
        assert (page.locator("[role=alert]").count(), outside) == (0, []), path
