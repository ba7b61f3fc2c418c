"""aiomqtt's client, without a race that shows when the broker dies in the middle of a send."""

from typing import Any

import aiomqtt


class Client(aiomqtt.Client):
    def _on_socket_register_write(self, client: Any, userdata: Any, sock: Any) -> None:
        """aiomqtt 2.5 notes the socket's number now and watches it later, when it may be closed or another file's."""

        def write() -> None:
            try:
                client.loop_write()
            except Exception as error:  # Whatever it is, the connection is over.
                if not self._disconnected.done():
                    self._disconnected.set_exception(error)

        def watch() -> None:
            if sock.fileno() >= 0:
                self._loop.add_writer(sock.fileno(), write)

        self._loop.call_soon_threadsafe(watch)
