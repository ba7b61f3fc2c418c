"""The browsers that are watching. Each message is encoded once, and a browser that falls behind is let go."""

import asyncio
import json
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from aiohttp import WSMsgType, web

MOST_BROWSERS = 64
MOST_BEHIND = 50  # Messages: ten seconds. It connects again, and starts from the present.
LARGEST_INCOMING_BYTES = 256  # The page sends nothing.


def encoded(content: Any) -> bytes:
    return json.dumps(content, separators=(",", ":"), allow_nan=False).encode()


class _Browser:
    def __init__(self, request: web.Request, first: bytes) -> None:
        self.request, self.waiting = request, deque([first])
        self.has_news = asyncio.Event()

    async def feed(self, socket: web.WebSocketResponse) -> None:
        with suppress(ConnectionError):
            while True:
                while self.waiting:
                    await socket.send_frame(self.waiting.popleft(), WSMsgType.TEXT)
                self.has_news.clear()
                await self.has_news.wait()

    def hang_up(self) -> None:
        # A polite close would wait behind the data that it is not reading.
        if transport := self.request.transport:
            transport.abort()


class Audience:
    def __init__(self) -> None:
        self._browsers: set[_Browser] = set()
        self.let_go = 0

    def __len__(self) -> int:
        return len(self._browsers)

    def tell(self, content: Any) -> None:
        message = encoded(content) if self._browsers else b""
        for browser in list(self._browsers):
            if len(browser.waiting) >= MOST_BEHIND:
                self._browsers.remove(browser)
                self.let_go += 1
                browser.hang_up()
            else:
                browser.waiting.append(message)
                browser.has_news.set()

    async def serve(self, request: web.Request, everything: Callable[[], Any]) -> web.WebSocketResponse:
        if len(self._browsers) >= MOST_BROWSERS:
            raise web.HTTPServiceUnavailable(text=f"{MOST_BROWSERS} browsers are watching already. Close one.")
        # Compression would be done again for each browser.
        socket = web.WebSocketResponse(compress=False, max_msg_size=LARGEST_INCOMING_BYTES, timeout=1.0)
        browser = _Browser(request, encoded(everything()))
        self._browsers.add(browser)
        try:
            await socket.prepare(request)
            feeding = asyncio.create_task(browser.feed(socket))
            try:
                await socket.receive()
            finally:
                feeding.cancel()
        finally:
            self._browsers.discard(browser)
        return socket

    def dismiss(self) -> None:
        for browser in self._browsers:
            browser.hang_up()
