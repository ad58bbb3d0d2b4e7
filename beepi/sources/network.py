"""What network cameras share: the connection, and whose certificate to trust."""

import hashlib
import socket
import ssl
from dataclasses import dataclass, field

from beepi.errors import SourceError
from beepi.sources.addresses import Address
from beepi.sources.av_camera import AvCamera

REFUSED_LOGIN = "it refused the login (401); check it, and write a % in the password as %25"


@dataclass(frozen=True)
class NetworkCamera(AvCamera):
    address: Address = field(repr=False)
    certificate: str | None
    """The fingerprint of the one to trust. Without it, the system's authorities decide."""

    def _socket(self) -> socket.socket:
        """Straight to the camera, through no proxy. With TLS, its certificate has been accepted."""
        if not self.address.uses_tls:
            return self._plain_socket()
        try:
            connection = self._tls_socket(by_authority=not self.certificate)
        except ssl.SSLCertVerificationError as error:
            cause = error.verify_message.partition(",")[0].lower()  # the rest names the host
            with self._tls_socket(by_authority=False) as connection:
                raise _untrusted(connection, f"is not trusted ({cause})") from None
        if self.certificate and _fingerprint(connection) != self.certificate:
            with connection:
                raise _untrusted(connection, "is not the one in camera.certificate")
        return connection

    def _plain_socket(self) -> socket.socket:
        try:
            return socket.create_connection(self.address.endpoint, self.timeout)
        except UnicodeError:
            raise SourceError("its host name is not valid") from None

    def _tls_socket(self, by_authority: bool) -> ssl.SSLSocket:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.set_ciphers("DEFAULT")  # OpenSSL's: Python's own list leaves out all that older cameras have
        if by_authority:
            context.load_default_certs()
        else:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        with self._plain_socket() as plain:
            return context.wrap_socket(plain, server_hostname=self.address.endpoint[0])


def _fingerprint(connection: ssl.SSLSocket) -> str:
    return hashlib.sha256(connection.getpeercert(binary_form=True) or b"").hexdigest()


def _untrusted(connection: ssl.SSLSocket, fault: str) -> SourceError:
    cure = f'set camera.certificate = "{_fingerprint(connection)}"'
    return SourceError(f"its certificate {fault}; if it is the camera's own, {cure}")
