"""plumefinder station"""

import fcntl
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from plumefinder.cli.output import Seed, require_extra, writing
from plumefinder.model.errors import InputError, naming

if TYPE_CHECKING:
    from plumefinder.station.access import Access

FASTEST = 20.0


def station(
    *,
    config: Path | None = None,
    folder: Path | None = None,
    host: str = "127.0.0.1",
    port: Annotated[int, Parameter(validator=validators.Number(gte=0, lte=65535))] = 8080,
    name: tuple[str, ...] = (),
    token: bool = False,
    tiles: str | None = None,
    demo: bool = False,
    seed: Seed = 0,
    speed: float = 1.0,
) -> None:
    """Serve the command post's page, and store every unit's readings. Ctrl-C stops it.

    Parameters
    ----------
    config
        Names the broker under [team], and may describe the site as a unit's config does.
    folder
        Holds the missions and the token. By default, plumefinder/station in ~/.local/share; a demo keeps nothing.
    host
        The address to listen on. On any but loopback, browsers need the token.
    port
        0 takes any that is free.
    name
        A name that browsers may call the station by, beside its address. They then need the token. May be repeated.
    token
        Ask for the token on loopback too.
    tiles
        Draw a background from this address, such as https://HOST/{z}/{x}/{y}.png. Browsers fetch it themselves.
    demo
        Show an emulated drone and two walkers in the yard. It needs no broker.
    speed
        How many times faster than life the demo runs, from 0.1 to 20.
    """
    require_extra("station")
    import asyncio
    import signal
    import tempfile

    from plumefinder.emulator.team_demo import TeamDemo
    from plumefinder.estimators.protocol import find_estimator
    from plumefinder.links.mqtt import MqttTransport
    from plumefinder.model.addresses import is_loopback
    from plumefinder.model.config_file import load_config
    from plumefinder.model.key_usage import Role, find_unused_keys
    from plumefinder.model.team import STATION
    from plumefinder.station.access import Access, kept_token
    from plumefinder.station.post import CommandPost
    from plumefinder.station.server import serving
    from plumefinder.station.store import Store

    settings = load_config(config)
    with naming(config):
        find_estimator(settings.estimator)
    if not 0.1 <= speed <= FASTEST:
        raise InputError(f"--speed is {speed:g}. Give a number from 0.1 to {FASTEST:g}.")
    if not host:
        raise InputError("--host is empty. Give an address of this computer, or 0.0.0.0 for all of them.")
    if not demo and not settings.team.broker:
        raise InputError(
            f"{f'{config}: ' if config else ''}[team] broker is not set, so no unit can be heard. "
            "Set it in a file given as --config, or try: plumefinder station --demo"
        )
    if demo and config:
        raise InputError("The demo has its own site, and must not reach a real team or TAK. Leave out --config.")

    config_warnings = [f"In the station's config, {key}." for key in find_unused_keys(settings, Role.STATION)]
    for warning in config_warnings:
        print(f"Warning: {warning}", file=sys.stderr)

    async def serve(store: Store, access: Access) -> None:
        team = TeamDemo(seed, speed) if demo else None
        if team:
            store.begin_mission(f"Emulated yard, seed {seed}", team.utc_now())
            post = CommandPost(team.world.config, team.broker.client(), store, team.utc_now, tiles)
        else:
            transport = MqttTransport(settings.team, STATION)
            post = CommandPost(settings, transport, store, tiles_url=tiles, config_warnings=config_warnings)
        stop = asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
        async with serving(post, access, host, port) as bound_port, asyncio.TaskGroup() as group:
            tasks = [group.create_task(part.run()) for part in (post, team) if part]
            _announce(name[0] if name else host, bound_port, access, store.path.with_name("token"))
            if team:
                print("The units start once the estimator is compiled: about a minute, the first time.", flush=True)
            await stop.wait()
            for task in tasks:
                task.cancel()

    with ExitStack() as stack:
        if folder is None:
            data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "plumefinder/station")
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory())) if demo else data
        store = stack.enter_context(closing(Store(folder / "station.sqlite")))
        stack.enter_context(_only_station_in(folder))
        needs_token = token or name or not is_loopback(host)
        asyncio.run(serve(store, Access(kept_token(folder / "token") if needs_token else None, (host, *name), tiles)))


@contextmanager
def _only_station_in(folder: Path) -> Iterator[None]:
    """Two would each show only the readings that it had stored first."""
    with writing(folder / "lock"):
        lock = (folder / "lock").open("w")
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise InputError(f"{folder}: another station is using it. Stop that, or give another --folder.") from error
        yield


def _announce(host: str, port: int, access: "Access", token_path: Path) -> None:
    shown = "THIS-COMPUTER" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    # Anything but a terminal may be a log.
    fragment = f"#token={access.token}" if access.token and sys.stdout.isatty() else ""
    lines = [f"The station is at http://{shown}:{port}/{fragment}"]
    lines += ["For THIS-COMPUTER, put its IP address on the browser's network."] * (shown == "THIS-COMPUTER")
    lines += [f"Its token is in {token_path}"] * bool(access.token)
    print("\n".join(lines), flush=True)
