"""Where the sidecar is, and how the channel to it is secured."""

from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

import grpc

DEFAULT_TARGET = "127.0.0.1:50051"
MAX_MESSAGE_BYTES = 80 * 2**20


@dataclass(frozen=True, slots=True)
class TLS:
    """PEM files. `TLS()` trusts the public authorities; `cert` and `key` together make it mutual."""

    ca: str | Path | None = None
    cert: str | Path | None = None
    key: str | Path | None = None
    server_name: str = ""
    """The name that the server's certificate must have, if it is not the target's host."""

    def __post_init__(self) -> None:
        if (self.cert is None) != (self.key is None):
            raise ValueError("mutual TLS needs both cert and key")

    def credentials(self) -> grpc.ChannelCredentials:
        ca, key, cert = (Path(path).read_bytes() if path else None for path in (self.ca, self.key, self.cert))
        return grpc.ssl_channel_credentials(ca, key, cert)


@dataclass(frozen=True, slots=True)
class Connection:
    target: str
    tls: TLS | None
    allow_plaintext: bool

    def __post_init__(self) -> None:
        if self.target.lower().startswith(("http://", "https://")):
            raise ValueError('the target is "HOST:PORT" or "unix:PATH", not a URL')
        if not (self.tls or self.allow_plaintext or is_local(self.target)):
            raise ValueError(
                f"keys and documents would cross the network to {self.target} unencrypted; "
                "pass tls, or allow_plaintext=True if a service mesh encrypts them"
            )

    def open(self) -> grpc.Channel:
        if self.tls:
            return grpc.secure_channel(self.target, self.tls.credentials(), self._options())
        return grpc.insecure_channel(self.target, self._options())

    def open_async(self) -> grpc.aio.Channel:
        if self.tls:
            return grpc.aio.secure_channel(self.target, self.tls.credentials(), self._options())
        return grpc.aio.insecure_channel(self.target, self._options())

    def _options(self) -> list[tuple[str, int | str]]:
        options: list[tuple[str, int | str]] = [
            ("grpc.max_send_message_length", MAX_MESSAGE_BYTES),
            ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
            # A restarted sidecar is back in seconds; gRPC's own backoff grows to two minutes.
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 1000),
            ("grpc.use_local_subchannel_pool", 1),
            ("grpc.enable_http_proxy", not is_local(self.target)),
        ]
        if self.tls and self.tls.server_name:
            options.append(("grpc.ssl_target_name_override", self.tls.server_name))
        return options


def is_local(target: str) -> bool:
    if target.startswith("unix:"):
        return True
    try:
        host = urlsplit(f"//{target}").hostname or ""
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
