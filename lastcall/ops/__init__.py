"""Running Lastcall: backups, retention, and telling how it is."""
