"""The real runner, `stoprule web` and Chromium. No test reloads a page: it has to change by itself."""

import http.server
import threading

import pytest
from playwright.sync_api import expect

from tests.review.conftest import ASKS, CHANGES_A_TEST, CHECKED
from tools.night import says

pytestmark = pytest.mark.services
WAITS = ("--wait-for-answers", "10m")


def test_a_question_is_answered_by_a_button_and_its_unit_lands(morning, page):
    morning.plan("Billing", "Form")
    morning.unit("Billing", ASKS, f"{says('Buying it now.')}; until_told billing; land")
    morning.unit("Form", "until_told form; touch form; land")
    expect(page.get_by_role("heading", level=1)).to_have_text("Nothing needs you")
    runner = morning.begin(*WAITS)
    expect(page.get_by_text("Buy the large plan?")).to_be_visible()
    page.locator("#run-1").click()
    expect(page.locator("#lane-1")).to_contain_text("parked")
    expect(page.locator("#lane-2")).to_contain_text("working")

    (box := page.get_by_label("Another answer")).press_sequentially("Only if")
    (morning.world.home / "form").touch()
    expect(page.locator("#lane-2")).to_contain_text("landed")
    page.keyboard.type(" cheap")
    expect(box).to_have_value("Only if cheap")
    box.clear()

    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Shift+Tab")
    expect(page.get_by_role("button", name="Yes")).to_be_focused()
    page.get_by_role("button", name="Yes").click()
    expect(page.get_by_role("status")).to_contain_text("H1 is answered.")
    expect(page.locator("#lane-1")).to_contain_text("working")
    page.locator("#lane-1 a").click()
    expect(page.locator("#logs")).to_contain_text("Buying it now.")
    (morning.world.home / "billing").touch()
    expect(page.locator("header .tag")).to_have_text("landed")
    assert runner.wait() == 0 and morning.world.git("show", "main:half") == "half\n"
    assert [morning.world.status("holds")[key] for key in ("answer", "route")] == ["Yes", "web"]


def test_a_flagged_unit_is_read_and_redone(morning, page):
    morning.plan("Value", "Billing", **CHECKED)
    words = "<img src=x onerror=alert(1)> Old values are lost."
    morning.unit("Value", f"{says(words)}; {CHANGES_A_TEST}", "until_told again; cp PLAN.md seen; land")
    morning.unit("Billing", ASKS)
    morning.begin(*WAITS)
    page.locator("#run-1").click()
    expect(page.locator("#lane-2")).to_contain_text("parked")
    page.locator("#first").get_by_role("link", name="Value").click()
    expect(page.locator("#risks")).to_contain_text("It is 2 now")
    expect(page.locator("#said blockquote")).to_have_text(words)
    expect(page.get_by_role("heading", level=2).nth(1)).to_have_text("Changed tests")
    expect(page.locator(".diff > .added").first).to_contain_text("= 2")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360 and not page.locator("img").count()

    page.get_by_label("What should change?").fill("Keep the old values")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("status")).to_contain_text("Unit 1 is open again")
    expect(page.locator("header .tag")).to_have_text("working")
    (morning.world.home / "again").touch()
    expect(page.locator("header .tag")).to_have_text("landed")
    expect(page.get_by_role("heading", name="Diff, try 2")).to_be_visible()
    assert "Keep the old values" in morning.world.git("show", "stoprule-run/night:seen")


def test_what_was_typed_stays_when_someone_else_answers_first(a, page):
    a.stoprule("blocked", "raise", "money", "Buy a domain?")
    page.get_by_label("Your answer").fill("Only a cheap one")
    a.stage.stoprule("blocked", "answer", "H1", "No")
    expect(page.get_by_role("heading", level=1)).to_have_text("Nothing needs you")
    page.get_by_role("button", name="Answer").click()
    expect(page.get_by_role("status")).to_contain_text('H1 was already answered by the user, at a terminal: "No"')
    expect(page.get_by_label("Your answer")).to_have_value("Only a cheap one")


def test_a_page_of_another_origin_changes_nothing_even_with_the_secret(a, page, address, tmp_path):
    a.stoprule("blocked", "raise", "money", "Buy a domain?", "--option", "Yes")
    action = address.replace("/?", "/questions/1/answer?")
    forms = [
        f'<form method="post" action="{to}"><button name="text" value="Yes">Go</button></form>'
        for to in (action, action.partition("?")[0])
    ]
    (tmp_path / "other.html").write_text("".join(forms))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        for button in (0, 1):
            page.goto(f"http://127.0.0.1:{other.server_port}/other.html")
            page.get_by_role("button").nth(button).click()
            expect(page.get_by_text("This request came from another site.")).to_be_visible()
        other.shutdown()
    assert page.goto(address.partition("?")[0]).status == 403 and a.stage.status("holds")["state"] == "open"
