"""`trishield quarantine`."""

from typing import Annotated

import typer

from trishield.cli.admin_options import After, Limit, Session, int64, read_pages, with_session

_Finding = Annotated[str, typer.Option(help="Only documents with this finding, such as instruction.")]
_Source = Annotated[str, typer.Option(help="Only documents from this source.")]
_DONE = {"release": "released", "reject": "rejected", "confirm": "confirmed what is withheld of"}


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="Review what Ring 1 held back.", no_args_is_help=True, rich_markup_mode=None)
    group.command("list")(list_)
    group.command()(inspect)
    group.command("release", help="Serve documents whole. Re-indexing keeps a release; an edit is screened afresh.")(
        review
    )
    group.command("reject", help="Take documents off the queue and keep them out of service.")(review)
    group.command("confirm", help="Take documents off the queue, keep their withheld parts out, and serve the rest.")(
        review
    )
    app.add_typer(group, name="quarantine")


@with_session
def list_(
    session: Session, finding: _Finding = "", source: _Source = "", limit: Limit = 100, after: After = ""
) -> None:
    """List the documents that wait for review: quarantined, or served in part."""
    from trishield.cli import admin_views
    from trishield.client import messages as m

    request = m.ListQuarantineRequest(finding=finding, source=source, page_token=after)
    with session.connect() as client:
        session.show(read_pages(client.admin.list_quarantine, request, "documents", limit), admin_views.queue)


@with_session
def inspect(
    session: Session,
    document_id: Annotated[str, typer.Argument(metavar="ID", help="Any document, quarantined or not.")],
    edition: Annotated[
        int, typer.Option(parser=int64, metavar="N", help="An earlier edition; 0 is the current one.")
    ] = 0,
    diff: Annotated[bool, typer.Option("--diff", help="In place of its text, what changed since the last.")] = False,
) -> None:
    """Show a document's findings, hidden text, text and history."""
    from trishield.cli import admin_views
    from trishield.cli.named_documents import NamedDocuments
    from trishield.client import messages as m

    with session.connect() as client:
        found = client.admin.inspect(
            m.InspectRequest(document_id=NamedDocuments(client).one(document_id), edition=edition, differences=diff)
        )
    session.show(found, lambda response: admin_views.document(response, session.tenant))


@with_session
def review(
    session: Session,
    context: typer.Context,
    document_ids: Annotated[list[str] | None, typer.Argument(metavar="ID", help="Ids, or indexed paths.")] = None,
    edition: Annotated[
        int | None,
        typer.Option(parser=int64, metavar="N", help="With one ID: change nothing unless this edition is current."),
    ] = None,
    revision: Annotated[
        int | None,
        typer.Option(parser=int64, metavar="N", help="The same for a revision, which readers and reviews raise too."),
    ] = None,
    finding: _Finding = "",
    source: _Source = "",
    fingerprint: Annotated[
        list[str] | None, typer.Option(help="Content that Screen or Filter refused. May be repeated.")
    ] = None,
) -> None:
    from trishield.cli.admin_views import counted, one_line
    from trishield.cli.indexed_files import is_live
    from trishield.cli.named_documents import NamedDocuments
    from trishield.client import messages as m

    ids = document_ids or []
    if bool(ids or fingerprint) == bool(finding or source):
        context.fail("give either ids and fingerprints, or --finding and --source")
    seen = {name: value for name, value in (("editions", edition), ("revisions", revision)) if value is not None}
    if seen and len(ids) != 1:
        context.fail("--edition and --revision go with exactly one ID")
    action = str(context.info_name)
    with session.connect() as client:
        named = NamedDocuments(client)
        if not seen:
            ids = [id_ for name in ids for id_ in [each.id for each in named.stored(name) if is_live(each)] or [name]]
        else:
            ids = [named.one(ids[0])]
        target = m.ReviewTarget(document_ids=ids, fingerprints=fingerprint, finding=finding, source=source)
        for name, value in seen.items():
            getattr(target, name)[ids[0]] = value
        done = (
            client.admin.release(m.ReleaseRequest(target=target))
            if action == "release"
            else client.admin.reject(m.RejectRequest(target=target, withheld_only=action == "confirm"))
        )
    what = counted(len(done.document_ids), "document")
    what += f" and {counted(len(fingerprint), 'fingerprint')}" if fingerprint else ""
    summary = f"{_DONE[action]} {what} (decision {done.decision_id})"
    session.show(done, lambda _: [summary, *(f"  {one_line(id_)}" for id_ in done.document_ids)])
