"""A client for a command: of the running server if there is one, or else of one that the command starts itself."""

import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from trishield.cli import runtime  # noqa: F401  # isort: skip
from trishield import client as rpc
from trishield.access.credentials import ADMIN_KEY_FILE
from trishield.cli.discovery import advertised_address
from trishield.cli.folder import remember, rules_are_unknown, settings_to_open
from trishield.config import Settings, load_settings
from trishield.domain.addresses import UNIX, host_and_port
from trishield.domain.errors import DomainError, InvalidInput, Misconfigured

# Long enough for a bulk batch or a slow panel; Ctrl-C cancels sooner.
_TIMEOUT_SECONDS = 3_600


@contextmanager
def connect(
    server: str | None, config: Path | None, data: Path | None, tenant: str, *, admin: bool = False, panel: bool = False
) -> Iterator[rpc.Client]:
    """The key is `TRISHIELD_KEY` or, for an admin command, the data folder's. `TRISHIELD_CA` turns TLS on."""
    if server:
        _check_address(server)
    settings = load_settings(config, data=data)
    address = server or advertised_address(settings.data)
    if address is None and data is None and _accepts_connections(settings.listen):
        address = settings.listen
    if address is None and (admin or panel) and settings.store is None and not settings.data.is_dir():
        raise Misconfigured(
            f"no server is running and there is no data folder at {settings.data}; "
            "run `trishield index` first, or give --server or --data"
        )
    key, tls = os.environ.get("TRISHIELD_KEY"), _tls()
    with ExitStack() as stack:
        if address is None:
            address, key, tls = stack.enter_context(_own_server(config, data, panel=panel)), None, None
        if admin and not key and (settings.data / ADMIN_KEY_FILE).is_file():
            key = (settings.data / ADMIN_KEY_FILE).read_text().strip()
        try:
            client = rpc.Client(address, key=key, tenant=tenant, tls=tls, timeout=_TIMEOUT_SECONDS)
        except ValueError:
            raise Misconfigured(f"{address} is not local; set TRISHIELD_CA to its certificate authority") from None
        try:
            with client:
                yield client
        except rpc.TriShieldError as error:
            raise DomainError(
                f"{address}: {error.message}" if error.reason == "UNAVAILABLE" else error.message
            ) from None


@contextmanager
def _own_server(config: Path | None, data: Path | None, *, panel: bool) -> Iterator[str]:
    settings = settings_to_open(config, data)
    if (unknown := rules_are_unknown(config, settings)) and panel:
        raise Misconfigured(
            f"{settings.data} does not say which tiers its server used; give that server's --config, or start it once"
        )
    if panel:
        from trishield.cli.models import fetch_for_answers

        fetch_for_answers(settings)
    private = {"credentials": [], "tls": None, "panel": settings.panel if panel else []}
    with private_server(settings.model_copy(update=private)) as address:
        if not unknown:
            remember(settings)
        yield address


@contextmanager
def private_server(settings: Settings, **parts: Any) -> Iterator[str]:
    """A server on a thread of this process, at a socket that only this user can reach."""
    from trishield.transport.listeners import in_background

    with tempfile.TemporaryDirectory() as folder:
        listeners = {"listen": f"{UNIX}{folder}/grpc", "http_listen": None, "health_listen": None, "drain_seconds": 0}
        with in_background(settings.model_copy(update=listeners | {"workers": 1}), **parts) as (_, addresses):
            yield addresses["grpc"]


def _check_address(server: str) -> None:
    """gRPC would take an address with no port to mean port 443."""
    if server.startswith(UNIX):
        return
    if server.lower().startswith(("http://", "https://")):
        raise InvalidInput("--server", "is a URL; write the gRPC address as HOST:PORT or unix:PATH")
    try:
        host_and_port(server)
    except ValueError as error:
        raise InvalidInput("--server", f"has no host or no valid port; {error}") from None


def _tls() -> rpc.TLS | None:
    ca, cert, key = (os.environ.get(f"TRISHIELD_{name}") for name in ("CA", "CLIENT_CERT", "CLIENT_KEY"))
    return rpc.TLS(ca=ca, cert=cert, key=key) if ca else None


def _accepts_connections(address: str) -> bool:
    if address.startswith(UNIX):
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(address.removeprefix(UNIX)) == 0
    try:
        socket.create_connection(host_and_port(address), timeout=1).close()
    except OSError:
        return False
    return True
