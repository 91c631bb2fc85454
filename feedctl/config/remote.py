"""The sections that connect the board to people and to other systems."""

import ipaddress
import socket
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, model_validator

from feedctl.config.fields import Keyword, LocalPath, Name, NotBool, Section, Topic


def _web_address(url: SecretStr) -> SecretStr:
    parts = urlsplit(url.get_secret_value())
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("give an address that starts with https:// or http://")
    return url


TcpPort = Annotated[int, Field(ge=1, le=65535), NotBool]
SecretUrl = Annotated[SecretStr, AfterValidator(_web_address)]  # whoever knows a webhook's address can use it


class MqttConfig(Section):
    host: Annotated[str, Field(min_length=1)] = "127.0.0.1"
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
        if isinstance(data, dict) and data.get("tls", "ca_file" in data or "cert_file" in data):
            return {"tls": True, "port": 8883, **data}
        return data

    @model_validator(mode="after")
    def _hangs_together(self) -> Self:
        if "/" in self.host:
            raise ValueError("host is a bare name or address; set port and tls with their own keys")
        if self.password_file and not self.username:
            raise ValueError("password_file needs a username; add it")
        return self


class AlarmsConfig(Section):
    webhook_url: SecretUrl | None = None
    webhook_format: Annotated[Literal["json", "text"], Keyword] = "json"
    heartbeat_url: SecretUrl | None = None
    heartbeat_min: Annotated[float, Field(gt=0, le=1440), NotBool] = 5


class PageConfig(Section):
    enabled: bool = True
    host: str = "127.0.0.1"
    port: TcpPort = 8380
    token_file: LocalPath | None = None

    @model_validator(mode="after")
    def _loopback_without_a_token(self) -> Self:
        loopback = self.host == "localhost" or ipaddress.ip_address(self.host).is_loopback
        if not (loopback or self.token_file):
            raise ValueError(f"anyone could feed the fish through host {self.host}; add a token_file")
        return self
