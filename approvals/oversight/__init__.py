"""The panels and pages that sit beside the catalog, but need to know about actions."""
