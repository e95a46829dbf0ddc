from catalog.models import Tool


def test_a_misspelt_name_is_corrected_but_a_retired_tool_is_not_swapped_for_its_lookalike(desk):
    lock, unlock = desk.tool("lock_card"), desk.tool("unlock_card")
    Tool.objects.filter(name=lock).update(is_retired=True)

    assert f"Did you mean {unlock}" in desk.propose("unlock_crad", {}).error["message"]
    assert desk.propose(lock, {}).error["message"] == f"The catalog offers no tool named {lock}."
