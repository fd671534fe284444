"""`trishield doctor` and `trishield models fetch`."""

from typing import Annotated

import typer

from trishield.cli import options


def register(app: typer.Typer) -> None:
    app.command()(doctor)
    models = typer.Typer(help="The models that run in this process.", no_args_is_help=True)
    models.command()(fetch)
    app.add_typer(models, name="models")


def doctor(
    config: options.Config = None,
    data: options.Data = None,
    user_token_file: Annotated[
        typer.FileText | None, typer.Option(help="An end user's JWT, to show which readers it matches; - for stdin.")
    ] = None,
) -> None:
    """Try the configuration and every part that it names, and say what to fix. Exits with 1 on a fault."""
    from trishield.cli import runtime, terminal
    from trishield.cli.doctor_checks import check_up

    out, token = terminal.console(), user_token_file.read().strip() if user_token_file else ""

    async def report() -> bool:
        healthy = True
        async for part, state, detail in check_up(config, data, token):
            out.print(f"{state:8}{part}: {terminal.inert(detail)}", style=state.style, soft_wrap=True)
            healthy &= state is not state.FAILED
        return healthy

    raise typer.Exit(0 if runtime.run(report()) else 1)


def fetch(config: options.Config = None) -> None:
    """Download every model that the configuration uses, so that the sidecar then runs with no network."""
    from trishield.cli.models import fetch_all
    from trishield.config import load_settings
    from trishield.inference.downloads import cache_folder

    names = fetch_all(load_settings(config))
    typer.echo("\n".join([*names, f"These are in {cache_folder().parent}. Copy that folder, and set HF_HOME to it."]))
