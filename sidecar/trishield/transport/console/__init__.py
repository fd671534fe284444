"""The web console: pages drawn on the server, with no script and no outside asset."""

from aiohttp import web

from trishield.app import App
from trishield.transport.console import incidents, quarantine
from trishield.transport.console.door import Door
from trishield.transport.console.pages import ROOT


def add_routes(router: web.UrlDispatcher, app: App) -> None:
    door = Door(app)
    router.add_routes(
        [
            web.get(f"{ROOT}/console.css", door.stylesheet),
            web.post(f"{ROOT}/sign-in", door.sign_in),
            web.post(f"{ROOT}/sign-out", door.sign_out),
            web.get(ROOT, door.for_admins(quarantine.queue)),
            web.get(f"{ROOT}/", door.for_admins(quarantine.queue)),
            web.get(f"{ROOT}/document", door.for_admins(quarantine.document)),
            web.post(f"{ROOT}/release", door.for_admins(quarantine.release)),
            web.post(f"{ROOT}/reject", door.for_admins(quarantine.reject)),
            web.get(f"{ROOT}/decisions", door.for_admins(incidents.decisions)),
            web.get(f"{ROOT}/decision", door.for_admins(incidents.decision)),
            web.get(f"{ROOT}/traceback", door.for_admins(incidents.traceback)),
            web.get(f"{ROOT}/revocations", door.for_admins(incidents.revocations)),
            web.post(f"{ROOT}/revoke", door.for_admins(incidents.revoke)),
            web.post(f"{ROOT}/restore", door.for_admins(incidents.restore)),
        ]
    )
