"""Self-signed certificates, as cameras make them."""

import subprocess
from collections import namedtuple

Certificate = namedtuple("Certificate", "file key fingerprint")


def self_signed(folder, subject="/O=camera", *more):
    """By default it names no host. Its fingerprint is as OpenSSL prints it."""

    def openssl(*arguments):
        return subprocess.run(["openssl", *arguments], check=True, capture_output=True, text=True).stdout

    file, key = folder / "camera.pem", folder / "camera.key"
    new = ["req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    openssl(*new, "-subj", subject, "-keyout", key, "-out", file, *more)
    printed = openssl("x509", "-in", file, "-noout", "-fingerprint", "-sha256")
    return Certificate(file, key, printed.strip().partition("=")[2])
