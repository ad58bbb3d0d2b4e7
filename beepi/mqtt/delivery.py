"""Finds out which messages a broker has really accepted.

Version 3.1.1 acknowledges even a message that its access rules throw away. There, the proof is that the
message comes back on a subscription.
"""

from collections.abc import Sequence

from beepi.config.mqtt import MqttSection
from beepi.mqtt.connection import BrokerTrouble, Connection, Message, new_client_id
from beepi.mqtt.topics import OFFLINE, ONLINE, Topics

ECHO_SECONDS = 5.0


class Delivery:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._needs_echo = not (connection.reports_refusals or connection.settings.write_only)
        self._watched: set[str] = set()

    def send(self, messages: Sequence[Message]) -> list[BrokerTrouble | None]:
        """For each message: why it does not count as accepted, or None."""
        if self._needs_echo:
            return self._send_and_listen(messages)
        return [
            refusal(self._connection, message.topic, reason) if reason else None
            for message, reason in zip(messages, self._connection.publish(messages), strict=True)
        ]

    def _send_and_listen(self, messages: Sequence[Message]) -> list[BrokerTrouble | None]:
        connection = self._connection
        for topic in {message.topic for message in messages} - self._watched:
            connection.subscribe(topic, qos=0)  # a lost echo costs only a repeat
            self._watched.add(topic)
        connection.publish(messages)
        missing = set(messages)
        # The wait starts again with each echo, so that a slow link is not taken for a refusal.
        while missing and connection.wait_for(lambda: not missing.isdisjoint(connection.inbox), ECHO_SECONDS):
            missing.difference_update(connection.inbox)
        return [self._no_echo(message.topic) if message in missing else None for message in messages]

    def _no_echo(self, topic: str) -> BrokerTrouble:
        return BrokerTrouble(
            f"{self._connection.name} refused {topic}, or does not let beepi read it back",
            "let this user write and read that topic; if it may only write, set mqtt.write_only = true",
        )


def refusal(connection: Connection, topic: str, reason: str) -> BrokerTrouble:
    return BrokerTrouble(
        f"{connection.name} refused {topic} ({reason})",
        "let this user write to that topic in the broker's access rules",
    )


def probe_broker(settings: MqttSection, hive: str, running: bool) -> tuple[str, str] | None:
    """What is wrong and its fix, or None.

    An id of its own and no will leave a running service alone. Only publishing shows whether the hive's
    topics are allowed, so it says the one thing that subscribers know already: whether the service runs.
    """
    status = Message(Topics(settings, hive).status, ONLINE if running else OFFLINE)
    try:
        with Connection.open(settings, new_client_id()) as connection:
            [trouble] = Delivery(connection).send([status])
    except BrokerTrouble as error:
        trouble = error
    return (trouble.problem, trouble.fix) if trouble else None
