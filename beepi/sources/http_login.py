"""Answers a camera's request for a login: Digest (RFC 7616) where it is offered, or else Basic."""

import base64
import hashlib
import re
import secrets
from urllib.parse import unquote_to_bytes

from beepi.errors import SourceError

_HASHES = {"MD5": "md5", "SHA-256": "sha256", "SHA-512-256": "sha512_256"}
# A scheme's name, or a parameter with its value.
_TERM = re.compile(r'([\w-]+)(?:\s*=\s*(?:"((?:\\.|[^"\\])*)"|([^\s,]*)))?')


def authorization(offers: str, login: str, target: str) -> str:
    """`offers` are the WWW-Authenticate headers, and `login` is as in the address."""
    # http.client reads and writes headers as Latin-1, so each character here stands for one byte.
    user, _, password = (unquote_to_bytes(part).decode("latin-1") for part in login.partition(":"))
    challenges = _challenges(offers)
    for scheme, asked in challenges:
        algorithm = asked.get("algorithm", "MD5").upper().removesuffix("-SESS")
        if scheme == "digest" and algorithm in _HASHES:
            return _digest(asked, _HASHES[algorithm], user, password, target)
    if any(scheme == "basic" for scheme, _ in challenges):
        return "Basic " + base64.b64encode(f"{user}:{password}".encode("latin-1")).decode()
    raise SourceError("it asks for a kind of login other than Basic or Digest (401)")


def _challenges(offers: str) -> list[tuple[str, dict[str, str]]]:
    challenges: list[tuple[str, dict[str, str]]] = []
    for term in _TERM.finditer(offers):
        if term.lastindex == 1:
            challenges.append((term[1].lower(), {}))
        elif challenges:
            challenges[-1][1][term[1].lower()] = re.sub(r"\\(.)", r"\1", term[2] or term[3] or "")
    return challenges


def _digest(asked: dict[str, str], hash_name: str, user: str, password: str, target: str) -> str:
    def hashed(*parts: str) -> str:
        return hashlib.new(hash_name, ":".join(parts).encode("latin-1")).hexdigest()

    realm, nonce, own_nonce = asked.get("realm", ""), asked.get("nonce", ""), secrets.token_hex(8)
    key = hashed(user, realm, password)
    if asked.get("algorithm", "").lower().endswith("-sess"):
        key = hashed(key, nonce, own_nonce)
    counted = {"nc": "00000001", "cnonce": own_nonce, "qop": "auth"} if "qop" in asked else {}
    answer = {"username": user, "realm": realm, "nonce": nonce, "uri": target, **counted}
    answer["response"] = hashed(key, nonce, *counted.values(), hashed("GET", target))
    answer |= {name: asked[name] for name in ("algorithm", "opaque") if name in asked}
    return "Digest " + ", ".join(
        f"{name}={value if name in ('algorithm', 'nc', 'qop') else _quoted(value)}"
        for name, value in answer.items()
    )


def _quoted(text: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'
