"""Opens a connection to the broker, or says in words why not. It blocks, so the daemon calls it on a thread."""

import socket
import ssl
import time
from enum import StrEnum

from paho.mqtt.client import Client, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from feedctl.config.remote import MqttConfig
from feedctl.errors import BadValueError, FeedctlError
from feedctl.remote.mqtt.topics import OFFLINE
from feedctl.remote.secret_files import broker_password

CONNECT_S = 5.0
KEEPALIVE_S = 15  # a dead link is given up within twice this, so no request on it is older
MAX_UNANSWERED = 1000  # QoS 1 messages, which paho would otherwise hold without limit
MAX_PACKET_BYTES = 256 * 1024  # an MQTT 5 broker keeps larger messages from us
STRICT_X509_ERRORS = range(78, 95)  # OpenSSL's codes for the checks that Python 3.13 turns on


class Cause(StrEnum):
    UNREACHABLE = "unreachable"
    PASSWORD = "password"
    CERTIFICATE = "certificate"
    ACL = "acl"
    DROPPED = "dropped"


class BrokerError(FeedctlError):
    def __init__(self, config: MqttConfig, cause: Cause, words: str) -> None:
        super().__init__(f"The broker at {config.host}:{config.port} {words}.")
        self.cause = cause


def connect(config: MqttConfig, client_id: str, will_topic: str | None = None) -> Client:
    """A client that the broker has accepted, with a clean start. MQTT 5 where the broker has it."""
    try:
        for protocol in MQTTv5, MQTTv311:
            client = _new_client(config, client_id, protocol)
            if will_topic:
                client.will_set(will_topic, OFFLINE, qos=1, retain=True)
            answer = _greet(client, config)
            if answer is not None and answer != "Unsupported protocol version":
                break
    except OSError as error:
        raise BrokerError(config, *_explain(config, error)) from None
    if answer is None:
        cause, advice = Cause.UNREACHABLE, "if that is its TLS port, set tls = true"
        if config.tls:
            cause, advice = Cause.CERTIFICATE, "if it asks for a client certificate, check cert_file"
        raise BrokerError(config, cause, f"hung up without an answer; {advice}")
    if answer in ("Bad user name or password", "Not authorized"):
        sent = f"the password of {config.username!r}" if client.password else "to connect without a password"
        raise BrokerError(config, Cause.PASSWORD, f"refused {sent}; check username and password_file")
    if answer.is_failure:
        raise BrokerError(config, Cause.UNREACHABLE, f"refused the connection ({answer})")
    return client


def _new_client(config: MqttConfig, client_id: str, protocol: MQTTProtocolVersion) -> Client:
    client = Client(CallbackAPIVersion.VERSION2, client_id, protocol=protocol, reconnect_on_failure=False)
    client.connect_timeout = CONNECT_S
    client.max_queued_messages_set(MAX_UNANSWERED)
    if config.username:
        try:
            password = broker_password(config)
        except BadValueError as error:
            raise BrokerError(config, Cause.PASSWORD, f"was not tried, because {error}") from None
        client.username_pw_set(config.username, password)
    if config.tls:
        client.tls_set_context(_tls_context(config))
    return client


def _tls_context(config: MqttConfig) -> ssl.SSLContext:
    files = f"ca_file {config.ca_file}"
    try:
        context = ssl.create_default_context(cafile=config.ca_file)
        if config.cert_file:
            files = f"cert_file {config.cert_file} or its key"
            context.load_cert_chain(config.cert_file, config.key_file, password=lambda: "")
    except OSError as error:
        why = "it is not PEM, or has a passphrase" if isinstance(error, ssl.SSLError) else error.strerror
        words = f"was not tried, because the certificate in {files} cannot be read ({why})"
        raise BrokerError(config, Cause.CERTIFICATE, words) from None
    return context


def _greet(client: Client, config: MqttConfig) -> ReasonCode | None:
    """Returns the broker's reply to connecting, or None if it hung up, as some do on too new a protocol."""
    answers: list[ReasonCode] = []
    client.on_connect = lambda _client, _data, _flags, reason, _properties: answers.append(reason)
    client.on_socket_open = lambda _client, _data, opened: _without_delay(opened)
    if client.protocol == MQTTv5:
        limits = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        limits.MaximumPacketSize = MAX_PACKET_BYTES
        client.connect(config.host, config.port, KEEPALIVE_S, clean_start=True, properties=limits)
    else:
        client.connect(config.host, config.port, KEEPALIVE_S)
    deadline_s = time.monotonic() + CONNECT_S
    while not answers and client.socket():
        if time.monotonic() > deadline_s:
            client.disconnect()
            raise TimeoutError
        try:
            client.loop(0.1)
        except (ValueError, LookupError):  # what came was no MQTT packet
            client.disconnect()
            return None
    return answers[0] if answers else None


def _without_delay(opened: object) -> None:
    """Turns off Nagle's algorithm, or a response would wait for TCP to acknowledge the message before it."""
    if isinstance(opened, socket.socket):
        opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _explain(config: MqttConfig, error: OSError) -> tuple[Cause, str]:
    if isinstance(error, ssl.SSLCertVerificationError):
        why = error.verify_message.rstrip(".")
        if error.verify_code in STRICT_X509_ERRORS:
            return Cause.CERTIFICATE, (
                f"has a certificate that fails the stricter checks of Python 3.13 and later ({why}); make the "
                "authority again with `-addext keyUsage=critical,keyCertSign`, and sign the broker's "
                "certificate with subjectAltName and authorityKeyIdentifier"
            )
        return Cause.CERTIFICATE, f"has a certificate that is not trusted ({why}); check ca_file and host"
    if isinstance(error, socket.gaierror):
        return Cause.UNREACHABLE, "cannot be found by that name; check host, and the network"
    if config.tls and isinstance(error, ssl.SSLError | ConnectionResetError):
        advice = "check that this is its TLS port, and whether it needs a client certificate"
        return Cause.CERTIFICATE, f"broke off the TLS handshake; {advice}"
    return Cause.UNREACHABLE, f"cannot be reached ({error.strerror or 'no answer'}); check host and port"
