"""Files that agents upload, and then hand to tools by reference."""
