"""How Lastcall behaves when something is large: the waits, the history, the backlog, the input or the fleet."""
