"""OpenAI's chat completions API, on the same pipeline and credentials as `Generate`."""

from trishield.transport.http.proxy.routes import add_routes

__all__ = ["add_routes"]
