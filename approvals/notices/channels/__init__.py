"""One module for each kind of channel. Each has `send(channel, notice, letter, http)`, which may give a receipt."""
