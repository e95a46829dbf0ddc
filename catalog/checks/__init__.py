"""What is asked of a tool before it is published."""
