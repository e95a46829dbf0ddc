"""Doing what is due. Embedded and production mode differ only in where `Drain` runs and how it is woken."""
