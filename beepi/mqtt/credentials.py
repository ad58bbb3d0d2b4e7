"""What can go wrong with a broker."""

import ssl

from beepi.config.mqtt import MqttSection
from beepi.config.passwords import PasswordError, find_password
from beepi.errors import BeepiError
from beepi.system.files import cause_of


class BrokerTrouble(BeepiError):
    """What is wrong, and what its owner can do. Neither ever holds a password."""

    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(f"{problem}; {fix}")
        self.problem, self.fix = problem, fix


CREDENTIAL = "mqtt-password"


def read_password(settings: MqttSection) -> str | None:
    try:
        return find_password("mqtt", settings.password_file)
    except PasswordError as error:
        raise BrokerTrouble(error.problem, error.remedy) from None


def tls_context(settings: MqttSection) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        cause = "not a PEM certificate" if isinstance(error, ssl.SSLError) else cause_of(error)
        raise BrokerTrouble(
            f"mqtt.ca_file {settings.ca_file} cannot be used ({cause})",
            "name the PEM file of the authority that signed the broker's certificate",
        ) from error
    # Python 3.13 turns this on, and it refuses the home-made authorities that most private brokers have.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
