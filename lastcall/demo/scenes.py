"""The demo's script. To add a scene, write a function and list it in `SCENES`; its docstring is its title."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass

from lastcall.demo import backstage, narration
from lastcall.demo.agent import Agent, Json
from lastcall.demo.shop import Shop, dollars

TEAPOT_REFUND = {"order_id": "A-1041", "cents": 4200, "note": "Refund for the cracked teapot."}


@dataclass(frozen=True)
class Stage:
    agent: Agent
    shop: Shop
    ledger_url: str


async def refund(stage: Stage) -> None:
    """What can't be undone waits for a person"""
    agent, run = stage.agent, "Maya's cracked teapot"
    agent.say("Maya Okafor's teapot arrived cracked. Reading her order needs nobody, but a $42.00 refund does.")
    await agent.settled(await agent.propose("get_order", {"order_id": "A-1041"}, run=run))
    reason = "Maya sent a photo of the teapot, cracked in the post. The two mugs are fine, so I am refunding only it."
    action = await agent.settled(await agent.ask_to_pay("refund_order", TEAPOT_REFUND, reason=reason, run=run))
    agent.report(action, f"{_amount(action)} is on its way back to her. See it in the ledger: {stage.ledger_url}")


async def lost_reply_for_a_person(stage: Stage) -> None:
    """A reply is lost, and a person finds out what happened"""
    agent, run = stage.agent, "Tomás's late kettle"
    agent.say("Tomás Rivera's kettle came a week late. I'd like to send him a $15.00 gift card.")
    card = {"order_id": "A-1042", "cents": 1500, "note": "Sorry that your kettle was late."}
    reason = "The kettle was promised in two days and took nine. He was polite about it, and has ordered before."
    with stage.shop.losing_reply("gift card"):
        action = await agent.ask_to_pay("send_gift_card", card, reason=reason, run=run)
    if action["state"] == "unknown":
        agent.say("The shop hung up without answering. Trying again could send two cards, so I'll wait.")
        narration.your_turn(f"Look in the ledger, then tell Lastcall whether it happened: {action['url']}")
        action = await agent.settled(action)
    agent.report(action, f"Tomás has his {_amount(action)} gift card.")
    if (sent := len(stage.shop.entries("gift card"))) != (action["state"] == "succeeded"):
        cards = "a gift card" if sent == 1 else f"{sent} gift cards"
        narration.line("Shop", f"My ledger shows {cards}. Lastcall takes a person's word, so it pays to look first.")


async def lost_reply_for_a_probe(stage: Stage) -> None:
    """A reply is lost, and a probe settles it with nobody asked"""
    agent = stage.agent
    agent.say("Priya Nair wants two more mugs. A reservation can be undone, so it needs no approval.")
    mugs = {"order_id": "A-1043", "product": "Mug", "quantity": 2}
    with stage.shop.losing_reply("reservation"):
        action = await agent.settled(await agent.propose("reserve_stock", mugs, run="Priya's extra mugs"))
    found = "The shop hung up again. This tool has a probe, so Lastcall looked the reservation up, and found it"
    agent.report(action, f"{found}. Its timeline shows how: {action['url']}")


async def saga(stage: Stage) -> None:
    """A plan fails at its last step, and is unwound"""
    agent, order = stage.agent, {"order_id": "A-1046"}
    agent.say("Omar Haddad wants an espresso machine. That takes four steps, and he should get all of them or none.")
    email = {"subject": "Your espresso machine is on its way", "text": "We have charged your card, and it ships today."}
    steps: list[Json] = [
        {"id": "reserve", "tool": "reserve_stock", "arguments": order | {"product": "Espresso machine", "quantity": 1}},
        {"id": "charge", "tool": "charge_card", "arguments": order | {"cents": 64000}},
        {"id": "email", "tool": "send_email", "arguments": order | email},
        {"id": "ship", "tool": "ship_order", "arguments": order},
    ]
    run = await agent.create("/runs", steps=steps, reason="Omar confirmed the price and his address in our chat.")
    narration.your_turn(f"Approve the plan in the inbox, then watch it run: {run['url']}")
    told: set[str] = set()
    while run["state"] not in ("committed", "compensated"):
        await asyncio.sleep(0.5)  # `Prefer: wait` would pass over what is worth telling on the way
        run = await agent.call("GET", f"/runs/{run['id']}")
        for about, tell, text in _news_of(run, agent):
            if about not in told:
                told.add(about)
                tell(text)
    agent.say("The saga has ended, and I didn't have to clean up after it myself.")
    if run["residue"]:
        narration.your_turn(f"Compensation erases nothing. See what Omar has still seen: {run['url']}")


def _news_of(run: Json, agent: Agent) -> Iterator[tuple[str, Callable[[str], None], str]]:
    for action in run["actions"]:
        if (action["tool"], action["state"]) == ("ship_order", "failed"):
            yield action["id"], agent.say, "The carrier refused his PO box, so Lastcall is unwinding, last step first."
        elif action["compensates"] and action["waiting_for"] == "reviewer":
            text = f"An email can't be unsent. Edit the correction, and approve it: {action['url']}"
            yield action["id"], narration.your_turn, text
    if task := run["task"]:
        yield task["id"], narration.your_turn, f"The saga is stuck. Say what should happen: {run['url']}"


async def contracts(stage: Stage) -> None:
    """A contract refuses a call, and a rehearsal catches a false answer"""
    agent = stage.agent
    agent.say("Tomás is still unhappy. I'll try a $250.00 gift card.")
    refused = await agent.propose("send_gift_card", {"order_id": "A-1042", "cents": 25000, "note": "Sorry again."})
    narration.line("Lastcall", refused["message"])
    violation = await backstage.violation_url(refused["id"])

    narration.line("Colleague", "The catalog says that a charge can be repeated, found and refunded. I'll test that.")
    trial = await backstage.trial_of("charge_card")
    told = f"On the sandbox, charge_card {trial.state}."
    narration.line("Lastcall", f"{told} See what was tried: {backstage.url('trial', trial.pk)}")

    narration.line("Colleague", "Surely gift cards honour keys too. I'll say so, and a lost reply will need nobody.")
    keyed = {"repeat": "with_key", "key": {"header": "Idempotency-Key", "kept_for": "24h"}}
    trial = await backstage.trial_of("send_gift_card", keyed)
    narration.line("Lastcall", f"That draft {trial.state}. {trial.why} {backstage.url('trial', trial.pk)}")
    narration.your_turn(f"Try to publish the draft. Then make the $250.00 gift card a case, in one click: {violation}")


async def full_inbox(stage: Stage) -> None:
    """A few more, to try in your own time"""
    agent = stage.agent
    machine = {"order_id": "A-1044", "cents": 64000, "note": "Refund for the returned espresso machine."}
    address = {"order_id": "A-1045", "address": "71 Quarry Street, Reno"}
    requests: list[tuple[str, Json, str, str]] = [
        ("refund_order", machine, "Jonas's refund", "He says that he posted the machine back. I can't confirm it."),
        ("change_address", address, "Hana's new address", "She is moving house on Friday."),
        ("refund_order", TEAPOT_REFUND, "Maya's second refund", "I restarted, and can't tell if I refunded her."),
    ]

    async def follow(action: Json, label: str) -> None:
        agent.report(await agent.settled(action), f"{label} went through.", label)

    proposed = [(await agent.propose(tool, given, reason=reason), label) for tool, given, label, reason in requests]
    agent.say("I've asked for a large refund, a change of address, and, having forgotten, Maya's refund again.")
    narration.your_turn("See what the inbox tells you about each. Then open Runs, and undo Priya's mugs.")
    await asyncio.gather(*(follow(action, label) for action, label in proposed))


def _amount(action: Json) -> str:
    """Read from the action, because a reviewer may have edited it."""
    return dollars(action["arguments"]["cents"])


SCENES: list[Callable[[Stage], Awaitable[None]]] = [
    refund,
    lost_reply_for_a_person,
    lost_reply_for_a_probe,
    saga,
    contracts,
    full_inbox,
]
