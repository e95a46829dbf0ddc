"""Whether one schema, rule or version can stand in for another. Everything here is pure."""
