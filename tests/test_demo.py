"""`lastcall demo`, as a newcomer meets it: through its terminal, the shop's ledger page and Lastcall's own doors."""

import contextlib
import re
import signal
import socket
import subprocess
import sys
from functools import cached_property, partial

import httpx2
import pytest
from playwright.sync_api import expect

from lastcall.demo.agent import revised
from tests.harness import Agent, Person, eventually
from tests.harness.environment import clean_environment
from tests.harness.ports import HOST, free_port
from tests.harness.processes import Process
from tests.harness.stack import CHECKOUT
from tests.sagas.travel import on

LASTCALL = [sys.executable, "-m", "lastcall"]


class Demo(Process):
    def __init__(self, folder, *options, **env):
        self.homes = folder / "tmp"
        self.homes.mkdir()
        self.env = clean_environment() | {"TMPDIR": str(self.homes), "PYTHONPATH": str(CHECKOUT)}
        argv = [*LASTCALL, "demo", *options]
        super().__init__(argv, log=folder / "demo.log", env=self.env | env, ready=lambda: "Approve" in self.output())

    def __enter__(self):
        self.start()
        self.url = self.says(r"Lastcall is at (\S+),")[1]
        self.ledger_url = self.says(r"Ledger (\S+)")[1]
        self.http = httpx2.Client(base_url=self.url, trust_env=False, timeout=30)
        return self

    def __exit__(self, *exception):
        print(self.output())
        self.http.close()
        self.kill()

    def says(self, pattern):
        return eventually(lambda: re.search(pattern, " ".join(self.output().split())), what=pattern)

    def command(self, *argv):
        [home] = self.homes.iterdir()
        env = self.env | {"LASTCALL_HOME": str(home)}
        return subprocess.check_output([*LASTCALL, *argv], env=env, text=True, timeout=120).strip()

    @cached_property
    def visitor(self):
        return Person(self.http, "demo", self.command("user", "token", "demo"))

    def waiting(self, tool, waiting_for="reviewer", **arguments):
        def find():
            actions = self.visitor.call("GET", "/actions")["actions"]
            actions = [action for action in actions if arguments.items() <= action["arguments"].items()]
            return [action for action in actions if (action["tool"], action["waiting_for"]) == (tool, waiting_for)]

        return eventually(find, what=f"{tool} to wait for a {waiting_for}")[0]

    def ledger(self):
        """The kind and amount of each entry on the page, oldest first."""
        page = self.http.get(self.ledger_url).text
        return re.findall(r'<strong>(.*?)</strong>.*?class="amount">(.*?)<', page, re.DOTALL)[::-1]


@pytest.fixture
def demo(tmp_path):
    with Demo(tmp_path, "--port", free_port()) as demo:
        yield demo


def test_each_scene_lands_once_in_the_ledger(demo):
    refund = demo.waiting("refund_order")
    assert demo.ledger() == []
    demo.visitor.approve(refund)

    demo.visitor.approve(demo.waiting("send_gift_card"))
    lost = demo.waiting("send_gift_card", "person")
    demo.says("Look in the ledger")
    assert demo.ledger() == [("Refund", "$42.00"), ("Gift card", "$15.00")]
    demo.visitor.resolve(lost, "applied")
    demo.says(r"Tomás has his \$15.00 gift card")

    demo.says("looked the reservation up, and found it")
    plan = demo.visitor.call("GET", f"/runs/{demo.waiting('charge_card')['run']}")
    on(demo.visitor, plan, "decision", verdict="approve", digest=plan["digest"])
    demo.says("Edit the correction")
    demo.visitor.approve(demo.waiting("send_email"))
    demo.says("Compensation erases nothing")

    demo.says(r"at most \$100.* charge_card passed.* That draft failed.* ignores the key.* in one click")

    demo.visitor.approve(demo.waiting("change_address"))
    demo.says("new address went through")
    demo.visitor.reject(demo.waiting("refund_order", order_id="A-1041"))
    demo.visitor.approve(demo.waiting("refund_order", order_id="A-1044"))
    demo.says("That is the whole demo")

    saga = ["Reservation", "Charge", "Email", "Email", "Refund", "Release"]
    assert [kind for kind, _ in demo.ledger()] == ["Refund", "Gift card", "Reservation", *saga, "New address", "Refund"]
    assert demo.http.get(demo.ledger_url).text.count("the reply was lost") == 2
    assert "Traceback" not in demo.output()


def test_the_agent_fixes_what_is_sent_back_and_drops_what_is_rejected(demo):
    demo.visitor.reject(demo.waiting("refund_order"), "Offer $30.50.", may_resubmit=True)
    demo.visitor.approve(demo.waiting("refund_order"))
    demo.visitor.reject(demo.waiting("send_gift_card"), "No gift\x1b[2J cards.")

    demo.says(r"rejected \(“No gift \[2J cards.”\)")
    demo.says("looked the reservation up, and found it")
    assert demo.ledger() == [("Refund", "$30.50"), ("Reservation", "2 \N{MULTIPLICATION SIGN} Mug")]


@pytest.mark.parametrize(
    ("note", "cents"),
    [("Make it $20", 2000), ("Not $50, but $1,000.5.", 100050), ("$30, not $42", 3000), ("Too much", 2100), ("", 2100)],
)
def test_the_agent_takes_its_new_amount_from_the_note(note, cents):
    assert revised(4200, note) == cents


def test_the_link_leads_to_the_inbox_and_the_ledger_page_shows_an_entry_land(demo, browser):
    page = browser.page(demo)
    page.goto(demo.says(r"Sign in (\S+)")[1])
    page.get_by_role("button").click()
    expect(page).to_have_url("/inbox/")
    page.goto(demo.ledger_url)
    expect(page.get_by_text("Nothing has happened yet")).to_be_visible()

    refund = demo.waiting("refund_order")
    demo.visitor.approve(refund, arguments=refund["arguments"] | {"cents": 4000, "note": "<b>Sorry</b>"})

    expect(page.locator("#ledger li")).to_contain_text([re.compile(r"Maya Okafor.*<b>Sorry</b>.*\$40\.00", re.DOTALL)])
    demo.says(r"\$40.00 is on its way")


def test_the_shop_does_what_the_catalog_says_and_only_for_lastcall(demo):
    agent = Agent(demo.http, "other", demo.command("agent", "add", "other", "--tools", "*"))

    def result(tool, **arguments):
        if (action := agent.propose(tool, arguments))["state"] == "pending":
            demo.visitor.approve(demo.waiting(tool, **arguments))
        return agent.until(action, "succeeded")["result"]

    card = result("send_gift_card", order_id="A-1042", cents=500, note="")
    held = result("reserve_stock", order_id="A-1042", product="Kettle", quantity=6)
    for _ in range(2):  # the catalog calls both safe to repeat
        result("void_gift_card", card_id=card["id"])
        result("release_stock", reservation_id=held["id"])
    direct = demo.http.post(f"{demo.ledger_url}orders/A-1041/refunds", json={"cents": 100, "note": ""})

    assert direct.status_code == 401
    assert [kind for kind, _ in demo.ledger()] == ["Gift card", "Reservation", "Void", "Release"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name)
def test_it_stops_cleanly_and_leaves_nothing_behind(tmp_path, number, request):
    # Under nohup, or as a script's background job, the demo would inherit an order to ignore the signal.
    request.addfinalizer(partial(signal.signal, number, signal.signal(number, signal.SIG_DFL)))
    real_home = tmp_path / "real"
    with Demo(tmp_path, "--port", free_port(), LASTCALL_HOME=str(real_home)) as demo:
        assert len(list(demo.homes.iterdir())) == 1
        said = demo.output()

        demo.popen.send_signal(number)

        assert demo.popen.wait(60) == 0
        assert demo.output().strip() == said.strip()
        assert list(demo.homes.iterdir()) == []
        assert not real_home.exists()


def test_it_finds_another_port_when_the_usual_one_is_taken(tmp_path):
    with contextlib.ExitStack() as held:
        with contextlib.suppress(OSError):  # something else holds it, which does as well
            held.enter_context(socket.create_server((HOST, 8000)))
        with Demo(tmp_path) as demo:
            assert not demo.url.endswith(":8000")
            assert demo.http.get("/healthz").is_success
