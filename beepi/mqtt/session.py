"""A subscription that outlasts its connection. The broker keeps each message until it is acknowledged."""

from typing import Any, NamedTuple

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from beepi.mqtt.connection import BrokerTrouble, Connection
from beepi.records.incoming import MOST_BYTES

_FOR_EVER = 0xFFFFFFFF
_WINDOW = 5000  # unacknowledged messages; under 3.1.1 the broker decides
_BATCH = 1000


class Arrival(NamedTuple):
    topic: str
    payload: bytes
    mid: int
    qos: int


class Session(Connection):
    def __init__(self, *arguments: Any) -> None:
        self.resumed = False
        """Whether the broker still knew this client, and so has kept its messages."""
        self._arrived: list[Arrival] = []
        super().__init__(*arguments)

    def follow(self, topic: str) -> None:
        _, mid = self._client.subscribe(topic, qos=1)
        if (reply := self._reply(mid or 0)) != "Granted QoS 1":
            raise BrokerTrouble(
                f"{self.name} refused {topic} at QoS 1 ({str(reply).lower()})",
                "let this user read that topic",
            )

    def unfollow(self, topic: str) -> None:
        self._client.unsubscribe(topic)

    def receive(self, seconds: float) -> list[Arrival]:
        """Wait for a message, then take those that are right behind it."""
        self.wait(0 if self._arrived else seconds)
        seen = 0
        while seen < (seen := len(self._arrived)) < _BATCH:
            self.wait(0)
        batch, self._arrived = self._arrived[:_BATCH], self._arrived[_BATCH:]
        return batch

    def acknowledge(self, batch: list[Arrival]) -> None:
        for arrival in batch:
            self._client.ack(arrival.mid, arrival.qos)

    def _new_client(self, client_id: str, version: MQTTProtocolVersion, **options: Any) -> Client:
        clean = None if self.reports_refusals else False  # version 5 says it on connecting
        return super()._new_client(client_id, version, clean_session=clean, manual_ack=True)

    def _connect(self, **options: Any) -> None:
        if self.reports_refusals:
            wishes = Properties(PacketTypes.CONNECT)
            wishes.SessionExpiryInterval, wishes.ReceiveMaximum = _FOR_EVER, _WINDOW
            options = {"clean_start": False, "properties": wishes}
        super()._connect(**options)

    def _on_connect(self, client: Client, data: Any, flags: Any, reply: ReasonCode, limits: Any) -> None:
        self.resumed = flags.session_present
        super()._on_connect(client, data, flags, reply, limits)

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        payload = bytes(message.payload[: MOST_BYTES + 1])  # enough to be refused
        self._arrived.append(Arrival(message.topic, payload, message.mid, message.qos))
