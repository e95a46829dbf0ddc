"""How the catalog changes: drafts, plans, publishing and retiring."""
