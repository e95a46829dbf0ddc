"""`with client.saga():`"""

import asyncio

import pytest

import lastcall_client as lc
from tests.harness import drop, reply

pytestmark = pytest.mark.only("embedded")


@pytest.fixture
def book(scene, reviewer):
    undone = {"tool": scene.tool("cancel"), "arguments": '{"what": args.what}'}
    tool = scene.tool("book", undo="compensable", compensation=undone)
    reviewer.approves()
    return tool


def effects(scene):
    return [f"{effect.path} {effect.json['what']}" for effect in scene.destination.effects]


def test_it_commits_and_later_calls_are_no_part_of_it(scene, client, book):
    with client.saga() as saga:
        client.call(book, {"what": "flight"})

    assert client.call(book, {"what": "car"}).run is None
    assert (saga.run.state, len(saga.run.actions)) == ("committed", 1)


def test_an_exception_unwinds_it_before_going_on(scene, client, book):
    async def trip():
        async with client, client.saga():
            await client.acall(book, {"what": "flight"})
            await client.acall(book, {"what": "hotel"})
            raise LookupError("No cars.")

    with pytest.raises(LookupError, match="The saga is compensated"):
        asyncio.run(trip())

    assert effects(scene) == ["/book flight", "/book hotel", "/cancel hotel", "/cancel flight"]


@pytest.mark.parametrize(
    ("answer", "error", "after"), [(reply(402), lc.Unwound, ["/cancel flight"]), (drop(applied=False), lc.Stuck, [])]
)
def test_a_failed_step_that_is_swallowed_does_not_pass_for_a_commit(scene, client, book, answer, error, after):
    scene.destination.script(reply(), answer)

    def trip():
        with client.saga():
            client.call(book, {"what": "flight"})
            with pytest.raises(lc.ActionError):
                client.call(book, {"what": "hotel"})

    with pytest.raises(error):
        trip()

    assert effects(scene) == ["/book flight", *after]


def test_gated_functions_are_compensated_by_gated_functions(scene, client, reviewer):
    rooms, release = set(), scene.local_tool("release")
    undone = {"tool": release, "arguments": '{"room": result}'}
    client.gate(lambda room: rooms.remove(room), name=release)
    hold = client.gate(lambda: rooms.add(7) or 7, name=scene.local_tool("hold", undo="reversible", compensation=undone))

    reviewer.approves()
    with pytest.raises(ZeroDivisionError, match="compensated"), client.saga():
        _ = hold() / 0

    assert rooms == set()
