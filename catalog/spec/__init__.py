"""What the catalog can say about services and tools. Forms, YAML and importers all go through these models."""
