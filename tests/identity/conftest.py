from support.access import client, tenant  # noqa: F401
