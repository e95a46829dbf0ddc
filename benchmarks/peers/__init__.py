"""DBOS and LangGraph behind the same three calls as Lastcall, with no token, schema, rule or audit trail."""
