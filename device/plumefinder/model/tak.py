"""The config table for sending to TAK."""

from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from plumefinder.model.tables import Number, Table, within

SCHEMES = ("tcp", "tls", "udp", "udp+broadcast")


def _an_address(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_whole = parts.scheme in SCHEMES and parts.hostname and parts.port
        is_bare = url.removesuffix("/") == f"{parts.scheme}://{parts.netloc}" and not set("@[ ") & set(url)
    except ValueError:
        is_whole = is_bare = False
    if not (is_whole and is_bare):
        raise ValueError(
            f"not a TAK address. Give {', '.join(SCHEMES[:-1])} or {SCHEMES[-1]}, a name or IPv4 address "
            'and a port, as in "tcp://tak.example.org:8087".'
        )
    return url


class Tak(Table):
    url: Annotated[str, AfterValidator(_an_address)] | None = None  # Nothing is sent without it.
    callsign: Annotated[str, Field(min_length=1, max_length=64)] | None = None
    period_s: Annotated[Number, within(0.1, 10.0)] = 2.0
    ca_file: str | None = None
    certificate_file: str | None = None
    key_file: str | None = None
    server_name: str | None = None

    @model_validator(mode="after")
    def _files_go_with_tls(self) -> Self:
        is_tls = (self.url or "").startswith("tls:")
        if is_tls and not (self.ca_file and self.certificate_file):
            raise ValueError("a tls address needs ca_file and certificate_file. Ask the TAK server's keeper for both.")
        if self.url and not is_tls and (self.ca_file or self.certificate_file or self.key_file):
            raise ValueError("certificates are given, but the address is not encrypted. Begin url with tls://.")
        return self
