"""A hive's outbox and publisher, and a relay that makes mosquitto act like other brokers."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

from beepi.config.mqtt import MqttSection
from beepi.mqtt.publisher import Publisher
from support.broker import wait_until
from support.command import a_record


class Box:
    def __init__(self, store, port):
        self.store, self.port = store, port

    def publisher(self, hive="h1", longest_gap=900, **settings):
        return Publisher(self.store.path, hive, MqttSection(**{"port": self.port} | settings), longest_gap)

    def add(self, publisher=None, hive="h1", **values):
        record = a_record(hive=hive, **values)
        self.store.add(record, publish=True)
        if publisher:
            publisher.announce(record)
        return record

    @property
    def unsent(self):
        return self.store.db.table("outbox").count

    def wait_until_sent(self):
        wait_until(lambda: self.unsent == 0)


@contextmanager
def relay(port, objection):
    """Yields its port. Where `objection(what the client sent)` gives bytes, it answers them and hangs up."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            client = self.request
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as broker:
                while data := (source := select.select([client, broker], [], [])[0][0]).recv(65536):
                    if source is client and (answer := objection(data)) is not None:
                        client.sendall(answer)
                        return
                    (broker if source is client else client).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
