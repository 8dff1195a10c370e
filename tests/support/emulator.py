"""An xArm controller on loopback, for the unmodified SDK.

Registers and layouts are those of the SDK's source. A change of mode, tool offset, sensitivity or payload leaves state
5, as the maker's support describes. That readiness takes a while is our reading of the wait in the SDK's examples.
"""

import socket
import socketserver
import struct
import threading
import time
from contextlib import suppress

import numpy as np

_ERROR, _NOT_READY = 0x40, 0x10
_MAX_STEP_RAD = 0.05  # a larger servo step is error 24
_SETTINGS = {
    35: ("tcp_offset", "<6f"),
    36: ("load", "<4f"),
    37: ("sensitivity", "B"),
    50: ("reduced", "B"),
    52: ("fence", "<6i"),
    59: ("fence_on", "B"),
}
_SERIALS = {6: "XI1305", 7: "XS1305"}
_READS = {1, 13, 14, 15, 42, 53}
_GRIPPER_TARGET, _GRIPPER_POSITION, _GRIPPER_ERROR, _GRIPPER_CLEAR = 0x0700, 0x0702, 0x000F, 0x0109


class Emulator:
    """
    Attributes:
        start: The positions before any target.
        targets: Each servo target taken, as (wall time, positions).
        gripper_targets: Each gripper target taken, in counts: 850 is open.
        writes: The register of each request that could change something.
        obstacle: The counts at which the fingers meet something.
        after_load: The state once the payload has arrived.
        ignored: Registers whose writes are acknowledged, and have no effect.
        brakes_free: Until it is set, a request to enable the motors gets no answer, and `enabling` is set.
    """

    def __init__(self, joints, gripper=850, axes=7):
        self._axes = axes
        self.joints, self.gripper, self.obstacle = np.array(joints[:axes], np.float32), float(gripper), 0
        self.start = self.joints
        self.state, self.mode, self.error, self.enabled = 4, 0, 0, False
        self.emergency_stop, self.after_load, self.firmware, self.ignored = False, 5, "2.7.1", set()
        self.readying_s, self._ready_at = 0.03, None
        self.gripper_counts_per_s, self.gripper_registers = 2000.0, {}
        self.targets, self.gripper_targets, self.writes, self.settings = [], [], [], {}
        self.answering, self.bus_free, self.bus_waiters = threading.Event(), threading.Event(), 0
        self.brakes_free, self.enabling = threading.Event(), threading.Event()
        for gate in (self.answering, self.bus_free, self.brakes_free):
            gate.set()
        self._lock, self._clients, self._moved_at = threading.RLock(), [], time.monotonic()
        self._server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), lambda client, *_: self._serve(client))
        self._server.daemon_threads = True
        self.port = self._server.server_address[1]

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        for gate in (self.answering, self.bus_free, self.brakes_free):
            gate.set()
        self._server.shutdown()
        self._server.server_close()
        self.unplug()

    def fault(self, code):
        with self._lock:
            self.error, self.state, self.mode, self._ready_at = code, 4, 0, None

    def unplug(self):
        for client in self._clients:
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def _serve(self, client):
        client.settimeout(None)  # the SDK sets a default for the whole process
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._clients.append(client)
        with suppress(OSError, struct.error), client.makefile("rb") as stream:
            while True:
                number, protocol, length = struct.unpack(">HHH", stream.read(6))
                request = stream.read(length)
                self.answering.wait()
                if request[0] == 11:
                    self.enabling.set()
                    self.brakes_free.wait()
                if request[0] == 124:
                    self.bus_waiters += 1
                    self.bus_free.wait()
                    self.bus_waiters -= 1
                with self._lock:
                    reply = self._answer(request[0], request[1:])
                    status = _ERROR * bool(self.error) | _NOT_READY * (self.state >= 4)
                client.sendall(struct.pack(">HHHBB", number, protocol, len(reply) + 2, request[0], status) + reply)

    def _answer(self, register, data):
        if register == 124:
            return self._answer_gripper(data)
        if self._ready_at is not None and time.monotonic() >= self._ready_at:
            self.state, self._ready_at = 2, None
        if register in _READS:
            return self._read(register, data)
        self.writes.append(register)
        if register in self.ignored:
            return b""
        if register == 11:
            self.enabled = bool(data[1])
        elif register == 12:
            readying = not data[0] and self.enabled and not self.error
            self.state, self._ready_at = data[0] or self.state, time.monotonic() + self.readying_s if readying else None
        elif register == 16 and not self.emergency_stop:
            self.error = 0
        elif register == 19:
            self.mode, self.state = data[0], max(self.state, 5) if self.state < 4 else self.state
        elif register == 29 and self.mode == 1 and self.state < 3:
            target = np.frombuffer(data, "<f4", 7)[: self._axes]  # the wire has seven places for every model
            if not np.abs(target - self.joints).max() <= _MAX_STEP_RAD:
                self.fault(24)
            else:
                self.joints, self.state = target, 1
                self.targets.append((time.time(), target))
        elif register in _SETTINGS and (register != 36 or self.state < 3):  # the load is a queued motion command
            name, layout = _SETTINGS[register]
            self.settings[name] = struct.unpack(layout, data)
            self.state = {35: 5, 36: self.after_load, 37: 5}.get(register) or self.state
        return b""

    def _read(self, register, data):
        if register == 1:
            return f"{self._axes},{self._axes},{_SERIALS[self._axes]},AC1304,v{self.firmware}".encode().ljust(40, b"\0")
        if register == 42:
            return np.pad(self.joints, (0, 7 * (data[0] & 15 if data else 1) - self._axes)).astype("<f4").tobytes()
        if register == 53:  # reduced mode, the fence in big-endian shorts, 16 floats of limits, fence on, rebound
            held = {"reduced": (0,), "fence": (9999, -9999) * 3, "fence_on": (0,)} | self.settings
            return struct.pack(">B6h64xBx", *held["reduced"], *held["fence"], *held["fence_on"])
        return {13: bytes([self.state]), 14: bytes(2), 15: bytes([self.error, 0])}[register]

    def _answer_gripper(self, data):
        now = time.monotonic()
        if self.gripper_targets:
            travel = self.gripper_counts_per_s * (now - self._moved_at)
            self.gripper += np.clip(max(self.gripper_targets[-1], self.obstacle) - self.gripper, -travel, travel)
        self._moved_at = now
        function, address, count = struct.unpack(">BHH", data[2:7])
        if function == 3:
            value = round(self.gripper) if address == _GRIPPER_POSITION else self.gripper_registers.get(address, 0)
            return data[:3] + bytes([2 * count]) + value.to_bytes(2 * count, "big", signed=True)
        self.writes.append(124)
        self.gripper_registers[address] = value = int.from_bytes(data[8:], "big", signed=True)
        if address == _GRIPPER_TARGET:
            self.gripper_targets.append(value)
        elif address == _GRIPPER_CLEAR:
            self.gripper_registers[_GRIPPER_ERROR] = 0
        return data[:7]
