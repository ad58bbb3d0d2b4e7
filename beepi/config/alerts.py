"""The `[alerts]` section."""

import re

from pydantic import Field, field_validator

from beepi.config.mqtt import File
from beepi.config.passwords import credential_file, read_secret
from beepi.config.section import Section, Text

CREDENTIAL = "alert-addresses"


class AlertsSection(Section):
    """Holds no address, since one is as good as a password."""

    addresses_file: File | None = Field(default=None, repr=False)
    pictures: bool = False
    page_url: Text | None = None

    @field_validator("page_url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        if not re.fullmatch(r"https?://[^\s@?#/][^\s@?#]*", url):
            raise ValueError('must be an address without a login, such as "https://hive.local:8080"')
        return url.rstrip("/")

    def read_addresses(self) -> list[str]:
        """Apprise's, one a line. Raises PasswordError."""
        if not (path := self.addresses_file or credential_file(CREDENTIAL)):
            return []
        name = "alerts.addresses_file" if self.addresses_file else f"the credential {CREDENTIAL}"
        lines = (line.strip() for line in read_secret(path, name, "addresses").split("\n"))
        return list(dict.fromkeys(line for line in lines if line and not line.startswith("#")))
