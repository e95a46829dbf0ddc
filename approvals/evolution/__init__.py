"""What a change to a tool would do to the calls that agents really make."""
