"""The kinds of caller, grouped by what they may call. `test_permissions.make_headers` authenticates each one.

Members are named by role. "site admin" is limited to the site under test, and "sibling admin" to another site of the
same organisation. Foreign callers belong to another organisation. "script" is a token with only `view_plan`.
"""

OWNERS = {"owner"}
ORGANISATION_ADMINS = OWNERS | {"admin"}
ADMINS = ORGANISATION_ADMINS | {"site admin"}
MANAGERS = ADMINS | {"manager"}
POSITION_VIEWERS = MANAGERS | {"viewer with positions"}
VIEWERS = POSITION_VIEWERS | {"viewer"}
LABELLERS = MANAGERS | {"labeller"}
SITE_MEMBERS = VIEWERS | LABELLERS
PLAN_READERS = SITE_MEMBERS | {"script"}
SIBLING_ADMINS = {"sibling admin"}
AGENTS = {"agent", "foreign agent"}
SIGNED_IN = SITE_MEMBERS | SIBLING_ADMINS | {"foreign owner"}
ALL_CALLERS = SIGNED_IN | AGENTS | {"script", "anonymous"}
