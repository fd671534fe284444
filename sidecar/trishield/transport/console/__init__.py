"""The web console: pages drawn on the server, with no script and no outside asset."""

from aiohttp import web

from trishield.app import App
from trishield.transport.console import incidents, overview, quarantine
from trishield.transport.console.auth import ConsoleAuth
from trishield.transport.console.pages import ROOT


def add_routes(router: web.UrlDispatcher, app: App) -> None:
    auth = ConsoleAuth(app)
    router.add_routes(
        [
            web.get(f"{ROOT}/console.css", auth.stylesheet),
            web.post(f"{ROOT}/sign-in", auth.sign_in),
            web.post(f"{ROOT}/sign-out", auth.sign_out),
            web.get(ROOT, auth.for_admins(overview.overview)),
            web.get(f"{ROOT}/", auth.for_admins(overview.overview)),
            web.get(f"{ROOT}/quarantine", auth.for_admins(quarantine.queue)),
            web.get(f"{ROOT}/documents", auth.for_admins(quarantine.documents)),
            web.get(f"{ROOT}/document", auth.for_admins(quarantine.document)),
            web.post(f"{ROOT}/release", auth.for_admins(quarantine.release)),
            web.post(f"{ROOT}/reject", auth.for_admins(quarantine.reject)),
            web.post(f"{ROOT}/confirm", auth.for_admins(quarantine.confirm)),
            web.get(f"{ROOT}/decisions", auth.for_admins(incidents.decisions)),
            web.get(f"{ROOT}/decision", auth.for_admins(incidents.decision)),
            web.get(f"{ROOT}/traceback", auth.for_admins(incidents.traceback)),
            web.get(f"{ROOT}/traceback.csv", auth.for_admins(incidents.affected_users)),
            web.get(f"{ROOT}/revocations", auth.for_admins(incidents.revocations)),
            web.post(f"{ROOT}/revoke", auth.for_admins(incidents.revoke)),
            web.post(f"{ROOT}/restore", auth.for_admins(incidents.restore)),
        ]
    )
