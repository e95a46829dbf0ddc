"""Signing in, on django-allauth. Only these flows are used: it has no page for signing up."""
