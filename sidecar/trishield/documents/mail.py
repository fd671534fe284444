"""Reads an email: its headers, the body that a mail program shows, and its attachments."""

import email
import email.policy
import re
from collections.abc import Iterator
from email.message import EmailMessage
from typing import cast

from trishield.documents.bounds import Bounds
from trishield.documents.builder import LINE, TextBuilder, require_text
from trishield.documents.media import Format, decode, format_by_name, format_of
from trishield.documents.parsing import parse
from trishield.domain.documents import Content, Document, SpanKind
from trishield.domain.errors import UnreadableDocument
from trishield.domain.ids import DocumentId
from trishield.domain.records import replace

_HEADERS = ("From", "To", "Cc", "Date", "Subject")
_BODIES = {"text/plain": Format.TEXT, "text/html": Format.HTML}
_NO_TEXT = ("pgp-signature", "pkcs7-signature", "x-pkcs7-signature")
_MAX_PARTS = 1_000
_WORD = re.compile(r"\w+")


def read(body: str | bytes, charset: str, bounds: Bounds) -> Content:
    raw = body.encode() if isinstance(body, str) else body
    message = email.message_from_bytes(raw.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=email.policy.default)
    if sum(1 for _ in message.walk()) > _MAX_PARTS:
        raise UnreadableDocument(f"the email has over {_MAX_PARTS:,} parts; split it")
    out = TextBuilder()
    _Mail(out, bounds, decoded=isinstance(body, str)).add_message(message)
    sent = getattr(message["Date"], "datetime", None)
    content = replace(out.build(_one_line(message["Subject"] or "")), date=sent.date().isoformat() if sent else "")
    return require_text(content, "the email has no text")


class _Mail:
    def __init__(self, out: TextBuilder, bounds: Bounds, *, decoded: bool) -> None:
        self._out, self._bounds = out, bounds
        self._decoded = decoded
        """The message came as text, so its parts' own charsets no longer hold where they were not encoded further."""

    def add_message(self, message: EmailMessage) -> None:
        for name in _HEADERS:
            for value in message.get_all(name, ()):
                self._out.add(f"{name}: {_one_line(value)}")
                self._out.separate(LINE)
        self._add_part(message)

    def _add_part(self, part: EmailMessage) -> None:
        kind = part.get_content_type()
        if kind == "multipart/alternative" and part.is_multipart():
            self._add_alternatives(_children(part))
        elif part.get_content_maintype() == "multipart" and part.is_multipart():
            for child in _children(part):
                self._add_part(child)
        elif kind in _BODIES and not part.is_attachment() and not part.get_filename():
            self._add_body(part)
        elif part.get_content_subtype() not in _NO_TEXT and (part.is_attachment() or not kind.startswith("image/")):
            self._add_attachment(part)

    def _add_alternatives(self, options: list[EmailMessage]) -> None:
        """A mail program shows the last one that it can. Another may say something else, and is set aside if so."""
        first = len(self._out.parts)
        rest = []
        for option in reversed(options):
            showable = option.get_content_type() in _BODIES or option.is_multipart()
            if showable and len(self._out.parts) == first:
                self._add_part(option)
            else:
                rest.append(option)
        shown = set(_WORD.findall("".join(self._out.parts[first:])))
        for text in (text for option in rest for text in self._texts(option)):
            if not shown.issuperset(_WORD.findall(text)):
                self._out.note(text, "email_alternative")

    def _texts(self, option: EmailMessage) -> Iterator[str]:
        for part in option.walk():
            if part.get_content_maintype() == "text":
                try:
                    yield decode(*self._payload(part))
                except UnreadableDocument as error:
                    self._out.report_unread(f"another version of the email's text was not read: {error}")

    def _add_body(self, part: EmailMessage) -> None:
        body, charset = self._payload(part)
        try:
            if body.strip():
                self._out.add_content(_stripped(parse(_BODIES[part.get_content_type()], body, charset, self._bounds)))
        except UnreadableDocument as error:
            self._out.report_unread(f"the email's body was not read: {error}")

    def _add_attachment(self, part: EmailMessage) -> None:
        out, name = self._out, _one_line(part.get_filename() or part.get_content_type())
        inner = TextBuilder()
        try:
            if part.is_multipart():
                for message in _children(part):
                    _Mail(inner, self._bounds, decoded=self._decoded).add_message(message)
            else:
                body, charset = self._payload(part)
                # Mail programs give files the wrong type more often than people give them the wrong name.
                kind = format_of(Document(DocumentId(name), body, format_by_name(name) or part.get_content_type()))
                inner.add_content(_stripped(parse(kind, body, charset, self._bounds)))
        except UnreadableDocument as error:
            out.report_unread(f'the attachment "{name}" was not read: {error}')
            return
        opening = out.begin()
        out.add_heading(f"Attachment: {name}", 1)
        out.add_content(inner.build())
        out.end(opening, SpanKind.ATTACHMENT, name)

    def _payload(self, part: EmailMessage) -> tuple[bytes, str]:
        charset = part.get_content_charset("")
        if self._decoded and part.get("Content-Transfer-Encoding", "").lower() not in ("base64", "quoted-printable"):
            charset = "utf-8"
        # ASCII is what mail programs claim when they do not know.
        return cast("bytes", part.get_payload(decode=True) or b""), "" if "ascii" in charset else charset


def _children(part: EmailMessage) -> list[EmailMessage]:
    return cast("list[EmailMessage]", part.get_payload())


def _stripped(content: Content) -> Content:
    return content if content.spans or content.hidden else replace(content, text=content.text.strip())


def _one_line(value: str) -> str:
    return " ".join(value.split()).encode(errors="replace").decode()
