"""What stands at the other end: Mosquitto, a client of it, and a web server, each on a free loopback port."""

import asyncio
import json
import socket
import subprocess
import time
from contextlib import suppress

from aiohttp import web
from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion

from feedctl.remote.adapters import ADAPTERS
from harness import Devices, Harness, free_port, until

UNIT = "feedctl/shed-a"


def make_certificate(folder, name, host="127.0.0.1"):
    """Self-signed, so it is its own authority. Returns the certificate and its key."""
    cert, key = folder / f"{name}.crt", folder / f"{name}.key"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    names = ["-subj", f"/CN={name}", "-addext", f"subjectAltName=IP:{host}"]
    subprocess.run([*command.split(), *names, "-out", cert, "-keyout", key], check=True, capture_output=True)
    return cert, key


class Broker:
    def __init__(self, folder, users=None, acl=None, tls=False, extra=""):
        self.folder, self.port, self.users, self.process = folder, free_port(), users or {}, None
        self.cert = None
        lines = ["user root", f"listener {self.port} 127.0.0.1", f"allow_anonymous {str(not users).lower()}"]
        if users:
            passwords = folder / "passwords"
            passwords.write_text("".join(f"{name}:{word}\n" for name, word in users.items()))
            subprocess.run(["mosquitto_passwd", "-U", passwords], check=True, capture_output=True)
            lines.append(f"password_file {passwords}")
        if acl:
            lines.append(f"acl_file {acl}")
        if tls:
            self.cert, key = make_certificate(folder, "broker")
            lines += [f"certfile {self.cert}", f"keyfile {key}"]
        (folder / "mosquitto.conf").write_text("\n".join([*lines, "set_tcp_nodelay true", extra, ""]))
        Devices.open.append(self)

    def settings(self, user=None, **keys):
        """The config's [mqtt] section."""
        found = {"host": "127.0.0.1", "port": self.port, "unit": "shed-a"}
        if user:
            (self.folder / "password").write_text(f"{self.users[user]}\n")
            found |= {"username": user, "password_file": str(self.folder / "password")}
        return found | ({"ca_file": str(self.cert)} if self.cert else {}) | keys

    def start(self):
        with (self.folder / "mosquitto.log").open("a") as log:
            command = ["/usr/sbin/mosquitto", "-c", self.folder / "mosquitto.conf"]
            self.process = subprocess.Popen(command, stderr=log)
        while True:
            assert self.process.poll() is None, (self.folder / "mosquitto.log").read_text()
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", self.port)):
                return self
            time.sleep(0.01)

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    async def close(self):
        self.stop()

    async def listen(self, topic="#", user=None):
        peer = Peer(self, user)
        peer.client.subscribe(topic, qos=1)
        await until(lambda: peer.subscribed)
        return peer


class Peer:
    def __init__(self, broker, user=None):
        self.heard, self.subscribed, self.refused = [], False, []
        self.client = client = Client(
            CallbackAPIVersion.VERSION2, protocol=MQTTv5, reconnect_on_failure=False
        )
        if user:
            client.username_pw_set(user, broker.users[user])
        if broker.cert:
            client.tls_set(str(broker.cert))
        client.on_message = lambda _client, _data, message: self.heard.append(message)
        client.on_subscribe = lambda *_: setattr(self, "subscribed", True)
        client.on_publish = lambda _c, _d, mid, reason, _p: reason.is_failure and self.refused.append(mid)
        client.connect("127.0.0.1", broker.port)
        client.loop_start()
        Devices.open.append(self)

    def texts(self, topic):
        return [message.payload.decode() for message in self.heard if message.topic == f"{UNIT}/{topic}"]

    def data(self, topic):
        return [json.loads(text) for text in self.texts(topic) if text]

    async def online(self):
        await until(lambda: self.texts("availability")[-1:] == ["online"])
        return self

    def send(self, topic, payload="", retain=False, qos=1):
        text = payload if isinstance(payload, str | bytes) else json.dumps(payload)
        return self.client.publish(topic, text, qos, retain)

    async def ask(self, verb, payload="", tank="t1", retain=False):
        before = len(self.data(f"{tank}/response/{verb}"))
        self.send(f"{UNIT}/{tank}/request/{verb}", payload, retain)
        return (await until(lambda: self.data(f"{tank}/response/{verb}")[before:], 10, 0.005))[0]

    async def close(self):
        self.client.disconnect()


async def old_broker_before(broker):
    """The port of a broker that speaks only MQTT 3.1.1."""

    async def pipe(reader, writer):
        with suppress(ConnectionError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.close()

    async def serve(reader, writer):
        hello = await reader.read(65536)
        if hello[hello.index(b"MQTT") + 4] == 5:
            writer.write(b"\x20\x02\x00\x01")  # CONNACK: unacceptable protocol version
            writer.close()
            return
        from_broker, to_broker = await asyncio.open_connection("127.0.0.1", broker.port)
        to_broker.write(hello)
        await asyncio.gather(pipe(reader, to_broker), pipe(from_broker, writer))

    return (await asyncio.start_server(serve, "127.0.0.1", 0)).sockets[0].getsockname()[1]


class WebServer:
    """Keeps what it is sent, and answers with `status`."""

    def __init__(self):
        self.port, self.status, self.got = free_port(), 200, []
        self.url = f"http://127.0.0.1:{self.port}"

    async def start(self):
        async def handle(request):
            if self.status == 200:
                self.got.append((request.path, request.headers, await request.text()))
            return web.Response(status=self.status)

        self._runner = web.ServerRunner(web.Server(handle))
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port).start()
        Devices.open.append(self)
        return self

    async def close(self):
        await self._runner.cleanup()


async def harness_on(folder, tanks=("t1",), **settings):
    """The daemon with all its fronts, started."""
    harness = Harness(folder, adapters=ADAPTERS, **settings)
    for name in tanks:
        harness.add_tank(name, policy="timer")
    await harness.start()
    return harness


def messages(harness, kind):
    return [alarm.message for alarm in harness.daemon.farm.context.alarms.active() if alarm.kind == kind]
