"""One connection to a broker, driven by the thread that opened it.

paho's own thread is not used: it wakes every second, dies with any callback's exception, and resends from a
queue in memory. Here an error reaches the caller, who opens a new connection.
"""

import select
import socket
import ssl
import time
import uuid
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from beepi.config.mqtt import MqttSection
from beepi.config.passwords import PasswordError, find_password
from beepi.errors import BeepiError
from beepi.system.files import cause_of

REPLY_SECONDS = 15.0
_KEEPALIVE_SECONDS = 60
_WINDOW = 20  # unanswered messages; mosquitto's default, and version 3.1.1 cannot ask
_V5, _V311 = MQTTProtocolVersion.MQTTv5, MQTTProtocolVersion.MQTTv311
# 5 is tried twice, since a broker that is restarting hangs up just as some old ones do.
_ATTEMPTS = {"auto": (_V5, _V5, _V311), "5": (_V5,), "3.1.1": (_V311,)}


class Message(NamedTuple):
    topic: str
    payload: bytes
    retain: bool = False


class BrokerTrouble(BeepiError):
    """What is wrong, and what its owner can do. Neither ever holds a password."""

    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(f"{problem}; {fix}")
        self.problem, self.fix = problem, fix


class _NotUnderstood(BrokerTrouble):
    """Another version of the protocol may do."""


def new_client_id() -> str:
    """Random, since boxes cloned from one SD card share all else. Any broker takes 23 letters and digits."""
    return f"beepi{uuid.uuid4().hex[:18]}"


def read_password(settings: MqttSection) -> str | None:
    try:
        return find_password("mqtt", settings.password_file)
    except PasswordError as error:
        raise BrokerTrouble(error.problem, error.remedy) from None


def _tls_context(settings: MqttSection) -> ssl.SSLContext:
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


def _send_at_once(_client: Client, _data: Any, link: Any) -> None:
    """Otherwise each window of small messages stalls for 40 ms."""
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


class Connection:
    """Publishes at QoS 1. Any method raises BrokerTrouble once the connection is lost."""

    @classmethod
    def open(cls, settings: MqttSection, client_id: str, will: Message | None = None) -> Self:
        *earlier, last = _ATTEMPTS[settings.version]
        for version in earlier:
            try:
                return cls(settings, version, client_id, will)
            except _NotUnderstood:
                continue
        return cls(settings, last, client_id, will)

    def __init__(
        self, settings: MqttSection, version: MQTTProtocolVersion, client_id: str, will: Message | None
    ) -> None:
        self.settings = settings
        self.name = f"the MQTT broker {settings.host}:{settings.port}"
        self.reports_refusals = version == _V5
        self.inbox: deque[Message] = deque()
        self._greeting: ReasonCode | None = None
        self._window = _WINDOW
        self._replies: dict[int, ReasonCode] = {}

        client = self._new_client(client_id, version)
        client.connect_timeout = REPLY_SECONDS
        client.on_socket_open = _send_at_once
        client.on_connect = self._on_connect
        client.on_message = self._on_message
        client.on_publish = lambda _c, _d, mid, reply, _p: self._replies.update({mid: reply})
        client.on_subscribe = lambda _c, _d, mid, replies, _p: self._replies.update({mid: replies[0]})
        if settings.username:
            client.username_pw_set(settings.username, read_password(settings))
        if settings.tls:
            client.tls_set_context(_tls_context(settings))
        if will:
            client.will_set(will.topic, will.payload, qos=1, retain=will.retain)
        self._client = client
        try:
            self._open()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is None:
            self._client.disconnect()  # tells the broker to drop the will
        self.close()

    def close(self) -> None:
        if link := self._client.socket():
            link.close()

    def subscribe(self, topic: str, qos: int = 1) -> None:
        """Messages arrive in `inbox`. A refusal is not reported, since mosquitto hides its own."""
        _, mid = self._client.subscribe(topic, qos)
        self._reply(mid or 0)

    def publish(self, messages: Sequence[Message]) -> list[str | None]:
        """Send in order, several at a time. For each: why the broker refused it, or None."""
        unanswered: deque[int] = deque()
        replies = []
        for topic, payload, retain in messages:
            if len(unanswered) >= self._window:
                replies.append(self._reply(unanswered.popleft()))
            unanswered.append(self._client.publish(topic, payload, qos=1, retain=retain).mid)
        replies += [self._reply(mid) for mid in unanswered]
        return [str(reply).lower() if reply.is_failure else None for reply in replies]

    def wait_for(self, condition: Callable[[], object], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not condition():
            if (left := deadline - time.monotonic()) <= 0:
                return False
            self.wait(left)
        return True

    def wait(self, seconds: float, wakeup: socket.socket | None = None) -> None:
        """Sleep until there is traffic, `wakeup` can be read, or the keepalive needs a look."""
        client = self._client
        if (link := client.socket()) is None:
            raise BrokerTrouble(f"{self.name} closed the connection", "if it goes on, see the broker's log")
        if not (isinstance(link, ssl.SSLSocket) and link.pending()):
            poll = select.poll()
            poll.register(link, select.POLLIN | (select.POLLOUT if client.want_write() else 0))
            if wakeup:
                poll.register(wakeup, select.POLLIN)
            poll.poll(1000 * max(0, min(seconds, (client.keepalive or _KEEPALIVE_SECONDS) / 4)))
        client.loop_read()
        client.loop_write()
        client.loop_misc()

    def _reply(self, mid: int) -> ReasonCode:
        if not self.wait_for(lambda: mid in self._replies, REPLY_SECONDS):
            raise BrokerTrouble(f"{self.name} stopped answering", "check the network")
        return self._replies.pop(mid)

    def _new_client(self, client_id: str, version: MQTTProtocolVersion, **options: Any) -> Client:
        return Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=version, reconnect_on_failure=False, **options
        )

    def _connect(self, **options: Any) -> None:
        self._client.connect(self.settings.host, self.settings.port, _KEEPALIVE_SECONDS, **options)

    def _open(self) -> None:
        check = "check mqtt.port, mqtt.tls and mqtt.version"
        try:
            self._connect()
        except ssl.SSLCertVerificationError as error:
            raise BrokerTrouble(
                f"{self.name} has a certificate that is not trusted ({error.verify_message})",
                "set mqtt.ca_file to its authority and mqtt.host to the name in it, and check the clock",
            ) from error
        except (ssl.SSLError, ConnectionResetError) as error:
            raise BrokerTrouble(f"{self.name} broke off the handshake", check) from error
        except OSError as error:
            raise BrokerTrouble(
                f"{self.name} cannot be reached ({cause_of(error)})",
                "check mqtt.host, mqtt.port and the network, and that the broker is running",
            ) from error
        try:
            self.wait_for(lambda: self._greeting is not None, REPLY_SECONDS)
        except BrokerTrouble:
            raise _NotUnderstood(f"{self.name} hung up without an answer", check) from None
        if (greeting := self._greeting) is None:
            raise BrokerTrouble(f"{self.name} does not answer", check)
        refused = f"{self.name} refused the connection ({str(greeting).lower()})"
        if greeting in ("Unsupported protocol version", "Protocol error", "Malformed packet"):
            raise _NotUnderstood(refused, 'set mqtt.version = "auto"')
        if greeting in ("Bad user name or password", "Not authorized"):
            fix = (
                "check mqtt.username, and the password in mqtt.password_file or the credential mqtt-password"
            )
            raise BrokerTrouble(refused, fix)
        if greeting.is_failure:
            raise BrokerTrouble(refused, "see the broker's log")

    def _on_connect(self, _client: Client, _data: Any, _flags: Any, reply: ReasonCode, limits: Any) -> None:
        self._greeting = reply
        self._window = min(_WINDOW, getattr(limits, "ReceiveMaximum", _WINDOW))

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        self.inbox.append(Message(message.topic, bytes(message.payload), bool(message.retain)))
