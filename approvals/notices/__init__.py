"""Telling people and agents: a cause goes in the `outbox`, then through `routing` and `letters` to `delivery`."""
