"""`trishield ask`."""

from typing import Annotated

import typer

from trishield.cli import options


def register(app: typer.Typer) -> None:
    app.command()(ask)


def ask(
    question: str,
    user: Annotated[str, typer.Option(help="Who asks. With none, only documents open to everyone are read.")] = "",
    group: Annotated[list[str] | None, typer.Option(help="A group of that user. May be repeated.")] = None,
    source: Annotated[list[str] | None, typer.Option(help="Search only this source. May be repeated.")] = None,
    top_k: Annotated[int, typer.Option(min=0, max=1_000, help="Passages for each tier; 0 is the default.")] = 0,
    as_json: options.Json = False,
    tenant: options.Tenant = "default",
    server: options.Server = None,
    config: options.Config = None,
    data: options.Data = None,
) -> None:
    """Answer a question from the index, and show what each ring did."""
    from trishield.cli import terminal
    from trishield.cli.answers import answer_view, rings_view
    from trishield.cli.connection import connect
    from trishield.client import messages as m

    principal = m.Principal(user=user, groups=group)
    request = m.GenerateRequest(query=question, principal=principal, sources=source, top_k=top_k, explain=True)
    with (
        # In this order, since a spinner would hide a download's progress.
        connect(server, config, data, tenant, panel=True) as client,
        terminal.console(stderr=True).status("starting") as status,
    ):
        for event in client.generate_stream(request):
            status.update(f"{event.progress.stage} {event.progress.step}")
    if as_json:
        terminal.print_json(event.result)
        return
    out = terminal.console()
    out.print(answer_view(event.result.answer), "", rings_view(event.result.report), sep="\n")
    out.print(f"\ndecision {event.result.decision_id}, trace {event.result.report.trace_id}", style="dim")
