"""The ports and the broker, in memory. Each asks the world whether a fault bites as a frame passes."""

import itertools
from functools import partial
from types import SimpleNamespace

from paho.mqtt.client import MQTTv5, topic_matches_sub
from paho.mqtt.subscribeoptions import SubscribeOptions

from feedctl.devices.modbus import BITS_PER_BYTE
from feedctl.devices.port import PortError
from feedctl.remote.mqtt.connect import BrokerError, Cause
from feedctl.remote.mqtt.link import Link
from feedctl.sim.devices import VirtualMotor, VirtualProbe

LATE_POLL_S = 0.15
LATENCY_S = 0.002


class Port:
    def __init__(self, world, board, name):
        self.lost = False
        self._world, self._board, self._name, self._loop = world, board, name, world.loop
        self._received, self._waiter = b"", None
        self._polled_s = {}  # by address, in the time for which the daemon has been running
        self._told_mg_l = None

    def write(self, frame):
        world, name = self._world, self._name
        self._check()
        line = world.lines[name]
        device = next(device for device in line.devices if device.address == frame[0])
        if motor := isinstance(device, VirtualMotor):
            world.step()
        elif not isinstance(device, VirtualProbe):
            self._time_poll(frame[0])
        if self._board.dead:
            return
        world.on_wire_until_s = max(
            world.on_wire_until_s, self._loop.now_s + len(frame) * BITS_PER_BYTE / line.baud
        )
        line.late_s = 0.0
        if world.faults:
            if not world.bites("cut wire", name):
                world.disturb_bootloader(line)
            if world.bites("echo", name):
                self._arrive(frame)
            if world.bites("cut wire", name) or world.is_silent(device):
                return
            if late := world.bites("late replies", name):
                line.late_s = late.size * world.noise.choice([0, 0.5, 1, 1])
        mg_l = world.measure_oxygen() if isinstance(device, VirtualProbe) else None
        line.hear(self._damaged(frame), partial(self._reply, None if line.late_s else mg_l))
        if motor:
            world.step()

    def _reply(self, mg_l, reply):
        heard = self._damaged(reply)
        if mg_l not in (None, self._told_mg_l) and heard == reply and not (self.lost or self._board.dead):
            self._told_mg_l = mg_l
            self._world.note("water", fit=mg_l > 4, mg_l=mg_l)
            self._world.look_soon()
        self._arrive(heard)

    def _damaged(self, frame):
        world = self._world
        if not (world.faults and world.bites("corrupt frames", self._name)) or world.noise.random() < 0.6:
            return frame
        at = world.noise.randrange(len(frame))
        flipped = frame[:at] + bytes([frame[at] ^ 1 << world.noise.randrange(8)]) + frame[at + 1 :]
        return world.noise.choice([flipped, flipped, frame[:at], world.noise.randbytes(3) + frame])

    def _time_poll(self, address):
        now_s = self._world.awake_s
        if (gap_s := now_s - self._polled_s.get(address, now_s)) > LATE_POLL_S:
            self._world.note("late poll", self._name, address=address, gap_s=gap_s)
        self._polled_s[address] = now_s

    def _arrive(self, data):
        self._received += data
        self._wake()

    def _wake(self):
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    def _check(self):
        if self.lost:
            self._world.bites("unplugged", self._name)
            raise PortError("the port was lost (Input/output error)")

    def read(self):
        self._check()
        data, self._received = self._received, b""
        return data

    async def wait(self, until_s):
        if not (self._received or self.lost):
            self._waiter = self._loop.create_future()
            timer = self._loop.call_at(until_s, self._wake)
            try:
                await self._waiter
            finally:
                timer.cancel()

    def close(self):
        self.lost = True
        self._wake()


class Broker:
    """Stands where paho's client would, under the real `Link`, with MQTT 5's rules for retained messages."""

    def __init__(self, world):
        self.world, self.client, self.retained = world, None, {}

    async def open(self, config, client_id, on_message, will_topic=None):
        if self.world.bites("broker down") or self.world.bites("broker hangs"):
            raise BrokerError(config, Cause.UNREACHABLE, "cannot be reached")
        self.client = Client(self)
        return Link(config, self.client, on_message)

    def send(self, topic, payload, retain=False):
        if retain:
            self.retained[topic] = payload
        for pattern, options in self.client.subscriptions.items() if self.client else ():
            if topic_matches_sub(pattern, topic) and not self.world.bites("broker hangs"):
                self.client.receive(topic, payload, retain and options.retainAsPublished)

    def drop(self):
        if self.client:
            self.client.disconnect()


class Client:
    protocol = MQTTv5

    def __init__(self, broker):
        self.subscriptions = {}
        self._broker, self._world, self._mids = broker, broker.world, itertools.count(1)

    def loop_start(self):
        pass

    def max_queued_messages_set(self, count):
        pass

    def publish(self, topic, payload, qos, retain):
        mid, world = next(self._mids), self._world
        if qos:
            world.step()
        if self._is_heard() and qos:
            world.heard_on_the_broker(topic, payload)
            world.loop.call_later(LATENCY_S, self.on_publish, self, None, mid, GRANTED, None)
        return SimpleNamespace(mid=mid, rc=0)

    def subscribe(self, pattern, options=None):
        mid, options = next(self._mids), options or SubscribeOptions()
        if self._is_heard():
            self.subscriptions[pattern] = options
            self._world.loop.call_later(LATENCY_S, self.on_subscribe, self, None, mid, [GRANTED], None)
            for topic, payload in self._broker.retained.items():
                if topic_matches_sub(pattern, topic) and options.retainHandling != options.RETAIN_DO_NOT_SEND:
                    self.receive(topic, payload, True)
        return 0, mid

    def _is_heard(self):
        return self._broker.client is self and self._world.up and not self._world.bites("broker hangs")

    def receive(self, topic, payload, retain):
        self.on_message(self, None, SimpleNamespace(topic=topic, payload=payload, retain=retain))

    def disconnect(self):
        if self._broker.client is self:
            self._broker.client = None
            self.on_disconnect()


GRANTED = SimpleNamespace(is_failure=False)
