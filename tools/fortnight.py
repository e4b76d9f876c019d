"""Two made-up weeks of a small shop's agents. The script says what they do; stoprule decides and records the rest."""

from __future__ import annotations

import random
from pathlib import Path

from stoprule.service import runs
from tools.simulation import DAY, HOUR, Agent, Simulation

STAGE_LOGIN = "The form is built. I could not run the end-to-end tests: the stage login returns 401."
RESEEDED = "Fixed: I reseeded the stage user, and the login works again."
DEV_SERVER = "I could not check the page: the dev server on port 3000 is not running."
RESTARTED = "Fixed: I restarted the dev server, and it serves the page again."
FLAKE = "I could not merge: the CI job for the search tests is flaky and timed out."
LOCKED = "I could not verify the refund: the QA test account is locked."
CONTRADICTION = "The rounding test contradicts the spec: it expects 19.99, and the spec says 20.00."


class Fortnight:
    def __init__(self, simulation: Simulation) -> None:
        self.simulation, self.first_day, self.dice = simulation, simulation.now, random.Random(5)

    def play(self) -> None:
        self.week_before()
        self.this_week()

    def week_before(self) -> None:
        self.work(self.begin(0, 9, "cart-badge", "Show the item count on the cart"), 4).done(6)
        self.work(self.begin(1, 9, "login", "Ship the login page"), 2).blocked(STAGE_LOGIN).fix(48, 31, RESEEDED).done(
            9
        )
        self.fail(self.begin(2, 10, "coupons", "Apply coupons at checkout"))
        self.give_up("coupons")
        agent = self.work(self.begin(3, 13, "sitemap", "Generate the sitemap nightly"), 3)
        agent.blocked(DEV_SERVER).fix(22, 12, RESTARTED).done(8)
        self.work(self.begin(4, 9, "reviews", "Paginate product reviews"), 2).stall("I have nothing more to add.")
        self.give_up("reviews")
        agent = self.work(self.begin(5, 9, "invoices", "Send invoices as PDF"), 3)
        hold = agent.ask("customer_send", "May I send the new invoice to the 40 beta customers?")
        agent.stall(turns=1)
        self.simulation.wait(310)
        self.simulation.answer(hold, "Yes, to the beta list only.")
        self.work(agent.start("invoices"), 2).done(4)
        self.work(self.begin(6, 9, "favicon", "Replace the icons"), 2).stall("The tree is dirty, so I cannot rebase.")
        self.give_up("favicon")

    def this_week(self) -> None:
        self.work(self.begin(7, 9, "wishlist", "Let customers save items for later"), 7).done(5)
        agent = self.work(self.begin(7, 14, "addresses", "Validate shipping addresses"), 3)
        self.work(agent.blocked(STAGE_LOGIN).fix(2, 11, RESEEDED), 3).done(7)
        self.fail(self.begin(8, 9, "search", "Rank search results by stock"))
        self.simulation.wait(95)
        agent = self.work(self.simulation.agent(self.folder("search")).start("search"), 2)
        (agent.cwd / "broken").unlink()
        self.work(agent.blocked(FLAKE).fix(1, 17, "Fixed: I raised the job's time-out, and CI passes."), 2).done(6)
        self.work(self.begin(9, 8, "order-mail", "Restyle the order confirmation"), 5).done(4)
        agent = self.work(self.begin(9, 13, "gift-cards", "Sell and redeem gift cards"), 4).blocked(STAGE_LOGIN)
        self.simulation.agent().blocked(STAGE_LOGIN)
        self.work(agent.fix(3, 9, RESEEDED), 5).done(3)
        agent = self.work(self.begin(10, 9, "cdn", "Serve product images from a CDN"), 4)
        hold = agent.ask("money", "The CDN's image plan costs $40 a month. May I sign up?")
        agent.stall(turns=1)
        self.simulation.wait(52)
        self.simulation.answer(hold, "Yes, the monthly plan.")
        self.work(agent.start("cdn"), 4).done(5)
        agent = self.work(self.begin(11, 9, "filters", "Filter the catalogue by size and colour"), 5)
        self.work(agent.blocked(DEV_SERVER).fix(1, 4, RESTARTED).stall(turns=1), 4).done(6)
        self.work(self.begin(11, 15, "alt-text", "Give every product image alt text"), 3).done(2)
        self.work(self.begin(12, 9, "returns", "Let customers start a return"), 9).done(8)
        self.fail(self.begin(12, 15, "stock-sync", "Sync stock from the warehouse feed"))
        self.work(self.begin(13, 8, "receipts", "Print receipts on one page"), 4).done(5)
        agent = self.work(self.begin(13, 10, "tax", "Round tax per line, as the spec says"), 4)
        self.work(agent.blocked(STAGE_LOGIN).fix(2, 8, RESEEDED), 2).stall(CONTRADICTION)
        agent = self.work(self.begin(13, 14, "refunds", "Refund part of an order"), 3)
        agent.ask("product_decision", "Should a partial refund include its share of the shipping fee?")
        self.work(self.work(agent, 1).blocked(LOCKED).fix(2, 6, "Fixed: I unlocked the account, and it works."), 1)

    def begin(self, day: int, hour: int, name: str, goal: str) -> Agent:
        self.simulation.now = self.first_day + day * DAY + hour * HOUR + self.dice.randrange(2400)
        self.simulation.stage.git("worktree", "add", "-q", str(self.folder(name)))
        checks = {f"pytest tests/{name.split('-')[0]}": "test ! -e broken"}
        return self.simulation.agent(self.folder(name)).start(name, goal, checks=checks)

    def folder(self, name: str) -> Path:
        return self.simulation.stage.home / name

    def work(self, agent: Agent, turns: int) -> Agent:
        for minutes in (self.dice.randint(4, 24) for _ in range(turns)):
            agent.spend(minutes * self.dice.uniform(0.04, 0.09)).work(minutes)
        return agent

    def fail(self, agent: Agent) -> None:
        (self.work(agent, 4).cwd / "broken").touch()
        self.work(agent, 1).stall("I cannot see why it fails.", minutes=9)

    def give_up(self, name: str) -> None:
        self.simulation.wait(240)
        runs.cancel(
            self.simulation.store, next(run for run in self.simulation.store.runs.unfinished() if run.name == name)
        )
