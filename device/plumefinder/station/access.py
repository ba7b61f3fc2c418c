"""Who may use the page: the checks of Host, Origin and token, and the headers that confine the browser."""

import hmac
import os
import re
import secrets
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from aiohttp import web

from plumefinder.model.addresses import is_loopback
from plumefinder.model.errors import InputError

COOKIE = "plumefinder_token"
TOKEN_BYTES = 24
_TOKEN = re.compile(r"[\w-]{32}", re.ASCII)
_HOST = re.compile(r"(?:\[(?P<v6>[0-9a-f:.]+)\]|(?P<name>[a-z0-9._-]+))(?::\d{1,5})?")
_TILES = re.compile(r"https?://(?:\{s\}\.)?[A-Za-z0-9.-]+(?::\d{1,5})?/\S*")


def kept_token(path: Path) -> str:
    """Made once, so that phones stay signed in when the station restarts."""
    try:
        if path.exists() and _TOKEN.fullmatch(token := path.read_text("ascii", "replace").strip()):
            path.chmod(0o600)
            return token
        path.unlink(missing_ok=True)
        token = secrets.token_urlsafe(TOKEN_BYTES)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            file.write(f"{token}\n")
    except OSError as error:
        raise InputError(f"{path}: the token cannot be kept: {error.strerror}. Choose another --folder.") from error
    return token


@dataclass(frozen=True)
class Access:
    token: str | None = None
    names: tuple[str, ...] = ()  # That browsers may call the station by, beside its address.
    tiles_url: str | None = None

    def __post_init__(self) -> None:
        url = self.tiles_url
        if url is not None and not (_TILES.fullmatch(url) and all(f"{{{axis}}}" in url for axis in "zxy")):
            raise InputError(f"--tiles: '{url}' is not a tile address. Write it as https://HOST/{{z}}/{{x}}/{{y}}.png.")

    def check_source(self, request: web.Request) -> None:
        """Another site must not reach the station, by a name that it points here or through a visitor's browser."""
        host = request.headers.get("Host", "").lower()
        parts = _HOST.fullmatch(host)
        name = (parts["v6"] or parts["name"]) if parts else ""
        address = request.get_extra_info("sockname", ("",))[0]
        if not name or not (is_loopback(name) or name in (address, *map(str.lower, self.names))):
            raise web.HTTPForbidden(text="The station does not go by this name. Use its address, or give it --name.")
        if request.headers.get("Origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            raise web.HTTPForbidden(text="The request came from another site. Open the station's own page.")

    def is_token(self, offered: str) -> bool:
        return self.token is None or hmac.compare_digest(offered.encode(errors="replace"), self.token.encode())

    def admits(self, request: web.Request) -> bool:
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        return self.is_token(request.cookies.get(COOKIE, "")) or self.is_token(bearer)

    @property
    def headers(self) -> dict[str, str]:
        tiles = urlsplit(self.tiles_url or "")
        tile_source = f" {tiles.scheme}://{tiles.netloc.replace('{s}', '*')}" if self.tiles_url else ""
        return {
            "Content-Security-Policy": (
                "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
                f"img-src 'self' data:{tile_source}; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
            ),
            "Referrer-Policy": "no-referrer",
            "X-Content-Type-Options": "nosniff",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Cache-Control": "no-store",
        }
