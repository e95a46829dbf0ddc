"""What names, methods and hints suggest about an operation. A maintainer has the last word on all of it."""
