"""`trishield serve`."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from trishield.cli import options

if TYPE_CHECKING:
    import asyncio

    from trishield.config import Settings
    from trishield.reloading import Reloader
    from trishield.transport.workers.pool import WorkerPool

_ADDRESS = "HOST:PORT|unix:PATH"


def register(app: typer.Typer) -> None:
    app.command()(serve)


def serve(
    config: options.Config = None,
    listen: Annotated[str | None, typer.Option(metavar=_ADDRESS, help="For gRPC. [default: 127.0.0.1:50051]")] = None,
    http: Annotated[str | None, typer.Option(metavar=_ADDRESS, help="For the proxy and the console.")] = None,
    upstream: Annotated[
        str | None, typer.Option(metavar="URL", help="Your gateway or model, which the proxy stands in front of.")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Processes that serve calls. [default: one for each core]")
    ] = None,
    data: options.Data = None,
) -> None:
    """Run the sidecar until SIGTERM or Ctrl-C. SIGHUP reloads sources, credentials, TLS and the rings' settings."""
    import signal

    # Until the server is up, there is nothing to reload.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    from trishield.cli.runtime import run  # isort: skip
    from trishield.cli.folder import settings_to_open
    from trishield.config import config_path, load_settings
    from trishield.telemetry.logs import configure_logging

    load = load_settings if config_path(config) else settings_to_open
    read = partial(load, config, data=data, listen=listen, http_listen=http, upstream=upstream, workers=workers)
    settings = read()
    configure_logging(settings.log_level)
    run(_serve(settings, read))


def _fetch_support_model() -> None:
    import logging

    from trishield.domain.errors import Misconfigured
    from trishield.inference.semantics import ENTAILMENT_MODEL, fetch_models

    try:
        fetch_models([ENTAILMENT_MODEL])
    except Misconfigured as error:
        logging.getLogger("trishield").warning("answers cannot be checked yet: %s", error)


async def _reload_when(
    asked: "asyncio.Event", reloader: "Reloader", pool: "WorkerPool", read: "Callable[[], Settings]"
) -> None:
    import asyncio
    import logging

    from trishield.cli.folder import remember
    from trishield.domain.errors import DomainError

    log = logging.getLogger("trishield")
    while await asked.wait():
        asked.clear()
        try:
            needs_restart = await pool.reload(await asyncio.to_thread(read))
        except DomainError as error:
            log.error("not reloaded, so the old settings stay: %s", error)
            continue
        except Exception:
            log.exception("not reloaded, so the old settings stay")
            continue
        log.log(
            logging.WARNING if needs_restart else logging.INFO,
            "reloaded",
            extra={"fields": {"needs_restart": needs_restart}},
        )
        try:
            remember(reloader.settings)
        except DomainError as error:
            log.error("%s", error)


async def _serve(settings: "Settings", read: "Callable[[], Settings]") -> None:
    import asyncio
    import logging
    import signal
    import threading

    from trishield.app import open_app
    from trishield.cli.discovery import advertised
    from trishield.cli.folder import remember
    from trishield.resources import settle_heap
    from trishield.transport.listeners import listening
    from trishield.transport.workers.pool import WorkerPool, worker_count

    log = logging.getLogger("trishield")
    async with (
        open_app(settings, workers=worker_count(settings)) as app,
        listening(app, pool := WorkerPool(app)) as addresses,
        advertised(settings.data, addresses["grpc"]),
    ):
        remember(settings)
        stop, reload = asyncio.Event(), asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, reload.set)
        reloading = asyncio.create_task(_reload_when(reload, app.reloader, pool, read))
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        settle_heap()
        expiry = asyncio.create_task(app.decisions.expire_forever())
        # Not awaited: a server that only filters must not wait for, or fail with, the download of Ring 3's model.
        threading.Thread(target=_fetch_support_model, daemon=True).start()
        facts = {"panel": [member.name for member in app.panel], "profile": settings.profile, "mode": settings.mode}
        log.info("ready", extra={"fields": addresses | facts | {"workers": app.workers}})
        await stop.wait()
        log.info("draining")
        expiry.cancel()
        reloading.cancel()
