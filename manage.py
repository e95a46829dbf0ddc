#!/usr/bin/env python
"""The `lastcall` command, for use from a checkout."""

from lastcall.cli import main

if __name__ == "__main__":
    main()
