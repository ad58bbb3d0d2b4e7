"""The page's certificate: the user's, or one that beepi makes and keeps beside the configuration."""

import logging
import os
import re
import ssl
import subprocess
import tempfile
from pathlib import Path

from beepi.config.web import WebSection
from beepi.errors import ConfigError
from beepi.system.files import cause_of, draft_of, os_errors
from beepi.web.safety import own_names

OWN_FILE = "web-certificate.pem"
_DAYS = 825  # Apple's devices accept no more

log = logging.getLogger(__name__)


def tls_context(settings: WebSection, config_path: Path) -> ssl.SSLContext:
    if settings.certificate_file:
        return _load(settings.certificate_file, settings.key_file)
    own = config_path.resolve().with_name(OWN_FILE)
    if _openssl("x509", "-checkend", "0", "-in", own) is not None:
        return _load_own(own)
    try:
        _make(own, settings.names)
    except OSError as error:
        log.warning("%s: %s; the page has a new certificate at each start", own, cause_of(error))
        with tempfile.TemporaryDirectory() as folder:
            _make(passing := Path(folder, OWN_FILE), settings.names)
            return _load_own(passing)
    return _load_own(own)


def _make(path: Path, names: list[str]) -> None:
    """The key and the certificate share a file, so that a power cut cannot part them."""
    hosts = [f"DNS:{name}" for name in own_names(names) if re.fullmatch(r"[a-z0-9.-]+", name)]
    pem = _openssl(
        *("req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "-"),
        *("-subj", "/CN=beepi", "-days", str(_DAYS)),
        *("-addext", f"subjectAltName={','.join(hosts)},IP:127.0.0.1"),
        *("-addext", "basicConstraints=critical,CA:FALSE", "-addext", "extendedKeyUsage=serverAuth"),
    )
    if not pem:
        raise ConfigError("openssl could not make the page's certificate; set web.certificate_file")
    with draft_of(path) as draft:
        draft.chmod(0o600)
        draft.write_text(pem)


def _load_own(path: Path) -> ssl.SSLContext:
    fingerprint = _openssl("x509", "-noout", "-fingerprint", "-sha256", "-in", path) or ""
    log.warning("browsers will ask about the page's own certificate, which has the %s", fingerprint.strip())
    return _load(path)


def _load(certificate: Path, key: Path | None = None) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    with os_errors("web.certificate_file or web.key_file", ConfigError):
        try:
            context.load_cert_chain(certificate, key, password="")  # or OpenSSL would wait for one
        except ssl.SSLError:
            raise ConfigError(
                "web.certificate_file and web.key_file must hold a certificate and its own key, "
                "as PEM and without a passphrase"
            ) from None
    return context


def _openssl(*arguments: str | os.PathLike[str]) -> str | None:
    """What it prints, or None if it fails."""
    with os_errors("the page needs web.certificate_file, or the program openssl", ConfigError):
        result = subprocess.run(["openssl", *arguments], capture_output=True, text=True)
    return None if result.returncode else result.stdout
