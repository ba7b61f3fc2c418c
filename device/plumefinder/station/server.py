"""The station's HTTP and WebSocket routes. docs/station.md lists them."""

import asyncio
import logging
import sqlite3
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Annotated

import xstatic.pkg.leaflet
from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler
from pydantic import StringConstraints, ValidationError

from plumefinder.mission.incident_station import load_timezone
from plumefinder.model.errors import InputError
from plumefinder.model.plain_text import printable
from plumefinder.model.tables import Table, Whole
from plumefinder.model.team import UnitName
from plumefinder.station.access import COOKIE, Access
from plumefinder.station.audience import encoded
from plumefinder.station.order_change import FIELD_RULES, OrderChange, OutdatedError
from plumefinder.station.post import CommandPost

PAGE = Path(__file__).with_name("page")
LARGEST_REQUEST_BYTES = 65_536
REQUEST_WITHIN_S = 10.0
SIGNED_IN_FOR_S = 30 * 86_400
OPEN_TO_ALL = ("page", "leaflet", "sign_in")  # These hold nothing of any mission.
RULES = FIELD_RULES | {"name": "Give the mission a name of 1 to 80 characters."}
MISSION = r"/api/missions/{number:[0-9]{1,9}}"


# aiohttp would log a malformed request's bytes, and they may hold the token.
_log = logging.getLogger(__name__)
_log.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))


class _SignIn(Table):
    token: str


class _NewMission(Table):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]


class _Dismissal(Table):
    mission: Whole
    unit: UnitName


async def _read[Body: Table](request: web.Request, kind: type[Body]) -> Body:
    if request.content_type != "application/json":
        raise web.HTTPUnsupportedMediaType(text="The request is not JSON. Send it as application/json.")
    try:
        async with asyncio.timeout(REQUEST_WITHIN_S):
            return kind.model_validate_json(await request.read())
    except (TimeoutError, ConnectionError, web.RequestPayloadError) as error:
        raise web.HTTPBadRequest(text="The request did not arrive whole. Send it again.") from error
    except ValidationError as error:
        problem = error.errors()[0]
        if rule := next((RULES[part] for part in problem["loc"] if isinstance(part, str) and part in RULES), None):
            raise InputError(rule) from error
        place = " ".join(part for part in problem["loc"] if isinstance(part, str)) or "request"
        raise InputError(f"Refused, {place}: {problem['msg'].removeprefix('Value error, ')}"[:300]) from error


def _json(content: object) -> web.Response:
    return web.Response(body=encoded(content), content_type="application/json")


class _Routes:
    def __init__(self, post: CommandPost, access: Access) -> None:
        self._post, self._access = post, access

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self._access.check_source(request)
        resource = request.match_info.route.resource
        if not (resource and resource.name in OPEN_TO_ALL) and not self._access.admits(request):
            if request.path == "/":
                return web.Response(status=401, body=(PAGE / "sign-in.html").read_bytes(), content_type="text/html")
            raise web.HTTPUnauthorized(text="The station's token is needed. Reload the page, and sign in.")
        try:
            return await handler(request)
        except OutdatedError as error:
            raise web.HTTPConflict(text=str(error)) from error
        except InputError as error:
            raise web.HTTPBadRequest(text=printable(str(error))) from error
        except ConnectionError as error:  # The browser has left.
            raise web.HTTPBadRequest from error
        except (sqlite3.Error, OSError) as error:
            raise web.HTTPServiceUnavailable(text=f"Not done: {error}. Check the station's disk.") from error

    async def confine(self, _: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(self._access.headers)

    async def index(self, _: web.Request) -> web.FileResponse:
        return web.FileResponse(PAGE / "index.html")

    async def sign_in(self, request: web.Request) -> web.Response:
        if not self._access.is_token((await _read(request, _SignIn)).token):
            raise web.HTTPUnauthorized(text="That is not this station's token. Copy it again.")
        response = _json({})
        if token := self._access.token:
            is_secure = request.headers.get("Origin", "").startswith("https:")  # Behind a proxy.
            response.set_cookie(
                COOKIE, token, max_age=SIGNED_IN_FOR_S, httponly=True, samesite="Strict", secure=is_secure
            )
        return response

    async def live(self, request: web.Request) -> web.WebSocketResponse:
        return await self._post.audience.serve(request, self._post.everything)

    async def order(self, request: web.Request) -> web.Response:
        await self._post.order(await _read(request, OrderChange))
        return _json({})

    async def check_order(self, request: web.Request) -> web.Response:
        self._post.build_orders(await _read(request, OrderChange))
        return _json({})

    async def dismiss_unit(self, request: web.Request) -> web.Response:
        dismissal = await _read(request, _Dismissal)
        await self._post.dismiss_unit(dismissal.mission, dismissal.unit)
        return _json({})

    async def missions(self, _: web.Request) -> web.Response:
        return _json(await self._post.missions())

    async def start_mission(self, request: web.Request) -> web.Response:
        await self._post.start_mission(printable((await _read(request, _NewMission)).name))
        return _json({})

    async def past_mission(self, request: web.Request) -> web.Response:
        return _json(await self._post.past_mission(int(request.match_info["number"])))

    async def log(self, request: web.Request) -> web.StreamResponse:
        number = int(request.match_info["number"])
        name = f"team-mission-{number:06}.mcap"
        timezone = None
        with suppress(InputError):  # A browser may know a zone that this computer does not. The log is still needed.
            timezone = load_timezone(request.query.get("timezone", "")).key
        with tempfile.TemporaryDirectory() as folder:
            await self._post.write_log(number, path := Path(folder, name), timezone)
            response = web.StreamResponse(headers={"Content-Disposition": f'attachment; filename="{name}"'})
            response.content_length = path.stat().st_size
            await response.prepare(request)
            with path.open("rb") as file:
                while data := await asyncio.to_thread(file.read, 1 << 18):
                    await response.write(data)
        return response


def station_app(post: CommandPost, access: Access) -> web.Application:
    routes = _Routes(post, access)
    app = web.Application(middlewares=[routes.guard], client_max_size=LARGEST_REQUEST_BYTES)
    app.on_response_prepare.append(routes.confine)
    app.add_routes(
        [
            web.get("/", routes.index),
            web.static("/page", PAGE, name="page"),
            web.static("/leaflet", xstatic.pkg.leaflet.BASE_DIR, name="leaflet"),
            web.post("/api/sign-in", routes.sign_in, name="sign_in"),
            web.get("/api/live", routes.live),
            web.post("/api/orders", routes.order),
            web.post("/api/orders/check", routes.check_order),
            web.post("/api/units/dismiss", routes.dismiss_unit),
            web.get("/api/missions", routes.missions),
            web.post("/api/missions", routes.start_mission),
            web.get(MISSION, routes.past_mission),
            web.get(f"{MISSION}/log", routes.log, allow_head=False),
        ]
    )
    return app


@asynccontextmanager
async def serving(post: CommandPost, access: Access, host: str, port: int) -> AsyncIterator[int]:
    """Gives the port, as 0 asks for any that is free."""
    runner = web.AppRunner(station_app(post, access), access_log=None, logger=_log, shutdown_timeout=1.0)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except (OSError, UnicodeError) as error:
            raise InputError(
                f"Cannot listen on {host}, port {port}: {getattr(error, 'strerror', error)}. "
                "Choose another --port, or a --host that is an address of this computer."
            ) from error
        yield runner.addresses[0][1]
    finally:
        post.audience.dismiss()
        await runner.cleanup()
