"""The sections that connect the board to people and to other systems."""

import ipaddress
import re
import socket
from contextlib import suppress
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, model_validator

from feedctl.config.fields import Keyword, LocalPath, Name, NotBool, Section, Topic


def _host(host: str) -> str:
    bare = host.removeprefix("[").removesuffix("]")
    with suppress(ValueError):
        if re.fullmatch(rb"[\w.-]+", bare.encode("idna")) or ipaddress.ip_address(bare):
            return bare
    raise ValueError("give a bare name or address; the port and the like have keys of their own")


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    return False


def board_name(mqtt: "MqttConfig | None") -> str:
    return mqtt.unit if mqtt else socket.gethostname()


def _web_address(url: SecretStr) -> SecretStr:
    text = url.get_secret_value().strip()
    with suppress(ValueError):  # its words would quote the address
        parts = urlsplit(text)
        if parts.scheme in ("http", "https") and _host(parts.hostname or "") and parts.port != 0:
            return SecretStr(text)
    raise ValueError("give an address that starts with https:// or http://")


Host = Annotated[str, AfterValidator(_host)]
TcpPort = Annotated[int, Field(ge=1, le=65535), NotBool]
SecretUrl = Annotated[SecretStr, AfterValidator(_web_address)]  # whoever knows a webhook's address can use it


class MqttConfig(Section):
    host: Host = "127.0.0.1"
    port: TcpPort = 1883
    unit: Name = Field(default_factory=socket.gethostname)
    allow_commands: bool = False
    username: str | None = None
    password_file: LocalPath | None = None  # else the systemd credential `mqtt-password`
    tls: bool = False
    ca_file: LocalPath | None = None
    cert_file: LocalPath | None = None
    key_file: LocalPath | None = None
    discovery: bool = True
    discovery_prefix: Topic = "homeassistant"

    @model_validator(mode="before")
    @classmethod
    def _tls_defaults(cls, data: object) -> object:
        if not isinstance(data, dict):
            return data
        if "password" in data:
            raise ValueError(
                "a password does not go in the config; put it in a file, and name that as password_file"
            )
        if data.get("tls", "ca_file" in data or "cert_file" in data or data.get("port") == 8883) is True:
            return {"tls": True, "port": 8883, **data}
        return data

    @model_validator(mode="after")
    def _hangs_together(self) -> Self:
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs its cert_file; add it")
        if not self.tls and (self.ca_file or self.cert_file):
            raise ValueError("ca_file and cert_file are for TLS; remove them, or remove tls = false")
        if self.password_file and not self.username:
            raise ValueError("password_file needs a username; add it")
        return self


Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]


class AlarmsConfig(Section):
    webhook_url: SecretUrl | None = None
    webhook_format: Annotated[Literal["json", "text"], Keyword] = "json"
    weekly_summary: Annotated[Weekday, Keyword] | None = None  # the day on which the webhook gets one
    heartbeat_url: SecretUrl | None = None
    heartbeat_min: Annotated[float, Field(gt=0, le=1440), NotBool] = 5

    @model_validator(mode="after")
    def _a_summary_has_somewhere_to_go(self) -> Self:
        if self.weekly_summary and not self.webhook_url:
            raise ValueError("weekly_summary needs a webhook_url")
        return self


class PageConfig(Section):
    enabled: bool = True
    host: Host = "127.0.0.1"
    port: TcpPort = 8380
    token_file: LocalPath | None = None

    @model_validator(mode="after")
    def _loopback_without_a_token(self) -> Self:
        if not (is_loopback(self.host) or self.token_file):
            raise ValueError(f"anyone could feed the fish through host {self.host}; add a token_file")
        return self
