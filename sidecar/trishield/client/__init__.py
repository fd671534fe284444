"""The Python client. It needs gRPC and protobuf alone, and joins the caller's trace if OpenTelemetry is installed."""

from trishield.client import messages
from trishield.client.aio import AsyncClient
from trishield.client.blocking import Client
from trishield.client.connection import TLS
from trishield.client.errors import TriShieldError

__all__ = ["TLS", "AsyncClient", "Client", "TriShieldError", "messages"]
