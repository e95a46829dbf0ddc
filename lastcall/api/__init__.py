"""The JSON API. It is served beside Django, whose handler would hold a thread for every waiting agent."""
