"""Calls to services on this machine carry passwords, so they must go around the user's proxy."""

import os

LOOPBACK = ("127.0.0.1", "localhost")


def direct_to_loopback() -> dict[str, str]:
    """The environment for that. Clients differ in which spelling they read, so both get all that either lists."""
    listed = [host.strip() for name in ("no_proxy", "NO_PROXY") for host in os.environ.get(name, "").split(",")]
    hosts = "*" if "*" in listed else ",".join(dict.fromkeys(filter(None, (*listed, *LOOPBACK))))
    return {"no_proxy": hosts, "NO_PROXY": hosts}
