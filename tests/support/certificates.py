"""A certificate authority for one test run."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

LOOPBACK = (x509.DNSName("localhost"), x509.IPAddress(ip_address("127.0.0.1")))


class Authority:
    def __init__(self, folder, name="authority"):
        self._folder, self._name, self._key = folder, name, ec.generate_private_key(ec.SECP256R1())
        signs = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
        self.certificate, _ = self._write(name, self._key, [x509.BasicConstraints(True, None), signs], [])

    def issue(self, name, *alternative_names):
        """The paths of a certificate with that common name, and of its key."""
        plain = [x509.SubjectAlternativeName(alternative_names)] if alternative_names else []
        return self._write(name, ec.generate_private_key(ec.SECP256R1()), [], plain)

    def _write(self, name, key, critical, plain):
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            x509.Name.from_rfc4514_string(f"CN={self._name}"),
            x509.Name.from_rfc4514_string(f"CN={name}"),
            key.public_key(),
            x509.random_serial_number(),
            now - timedelta(days=1),
            now + timedelta(days=1),
        )
        own = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
        issuers = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        for extension in (*critical, *plain, own, issuers):
            builder = builder.add_extension(extension, critical=extension in critical)
        certificate, private = (self._folder / f"{self._name}-{name}.{kind}" for kind in ("pem", "key"))
        pem = serialization.Encoding.PEM
        certificate.write_bytes(builder.sign(self._key, hashes.SHA256()).public_bytes(pem))
        private.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
        return certificate, private
