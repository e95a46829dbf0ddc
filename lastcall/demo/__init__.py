"""`lastcall demo`: a sample shop, a catalog for it, and a scripted agent."""
