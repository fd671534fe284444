"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Config = Annotated[Path | None, typer.Option("--config", "-c", metavar="FILE", help="A YAML configuration.")]
Data = Annotated[Path | None, typer.Option(metavar="DIR", help="The data folder. [default: trishield-data]")]
Server = Annotated[
    str | None,
    typer.Option(
        envvar="TRISHIELD_SERVER",
        metavar="HOST:PORT|unix:PATH",
        help="The server to call. [default: the one on the data folder; if none runs, the command starts its own]",
    ),
]
Tenant = Annotated[str, typer.Option(help="The tenant.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
