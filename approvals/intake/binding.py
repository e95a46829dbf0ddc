"""What an approval is bound to: the arguments, the versions of the tools involved, and where they lead."""

import hashlib
import hmac
from collections.abc import Mapping
from typing import Any

from django.conf import settings

from approvals.models import Action
from catalog import listings
from catalog.listings import Listing
from catalog.models import Service
from core import exactjson


def bind(action: Action, catalog: Mapping[str, Listing]) -> None:
    """Fix a new action to the catalog as it is now."""
    listing = catalog[action.tool]
    action.tool, action.held_to_id = listing.name, listing.newer_id
    action.version_id, action.service_id = listing.version_id, listing.service_id
    action.destination = listing.destination
    named = listings.relied_on(listing, catalog)
    action.pins = {name: _pin(listing if name == listing.name else catalog[name]) for name in named}
    action.digest = digest(action)


def _pin(listing: Listing) -> dict[str, Any]:
    return {"version": listing.version_id, "service": listing.service_id, "destination": listing.destination}


def digest(action: Action, **changes: Any) -> str:
    """Keyed, because digests go in the audit trail and an amount or an email address is easy to guess.

    Reviewers see the action's key beside its digest, so with that alone they could try values for a secret field.
    """
    parts = ("version_id", "destination", "pins", "arguments", "round")
    covered = [changes[part] if part in changes else getattr(action, part) for part in parts]
    return hmac.new(
        f"{action.key} {settings.SECRET_KEY}".encode(), exactjson.encode(covered), hashlib.sha256
    ).hexdigest()


def next_round(action: Action, **changes: Any) -> dict[str, Any]:
    """These changes to an action, with the new digest that makes every earlier vote void."""
    changes["round"] = action.round + 1
    return changes | {"digest": digest(action, **changes)}


def services_of(action: Action) -> set[int]:
    assert action.service_id is not None
    return {action.service_id, *(pin["service"] for pin in action.pins.values())}


def changed_destinations(action: Action, services: Mapping[int, Service]) -> dict[str, Any]:
    """The changes that would bind the action to where its services are now. Empty if none has moved."""
    assert action.service_id is not None
    destination = services[action.service_id].destination
    pins = {name: pin | {"destination": services[pin["service"]].destination} for name, pin in action.pins.items()}
    return (
        {} if (destination, pins) == (action.destination, action.pins) else {"destination": destination, "pins": pins}
    )
