"""The forms in which tools and services are written, with no YAML."""
