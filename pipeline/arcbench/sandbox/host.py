"""Start a sandbox and talk to it, trusting nothing that it sends."""

import os
import selectors
import signal
import socket
import subprocess
import sys
from pathlib import Path
from typing import NoReturn, Self

import msgspec
import psutil

from arcbench.core.errors import ArcbenchError
from arcbench.sandbox.meter import Meter
from arcbench.sandbox.wire import LENGTH, framed

MEGABYTE = 2**20
LONGEST_REPLY = LONGEST_OUTPUT = 16 * MEGABYTE
KEPT_OUTPUT = 30_000  # bytes: half from the start, half from the end
START_SECONDS = 120
# Confined code can send no signal, so these come from the user, a scheduler or the kernel.
OUTSIDE_SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}


class Unavailable(ArcbenchError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"the sandbox for model-written code cannot start ({cause}), and that code is never run without one. "
            "It needs Linux 5.13 or later, on x86-64 or Arm64, with `landlock` in /sys/kernel/security/lsm. "
            "Here, `snakemake` plays the other harnesses and marks those that run code as not played."
        )


class Fault(Exception):
    """The confined code broke a limit or crashed, and its process is gone."""


class Sandbox:
    def __init__(self, handler: str, memory_mb: int = 2048, folder: Path | None = None) -> None:
        """`handler` names a class whose instance turns requests into JSON. It may read `folder`."""
        if (platform := sys.platform) != "linux":  # by a name, or mypy would skip the rest on other platforms
            raise Unavailable(f"this is {platform}")
        self.charged = 0.0  # seconds, for the last request
        self._kept, self._printed = bytearray(), 0
        self._channel, theirs = socket.socketpair()
        self._channel.setblocking(False)
        paths = [*(path for path in sys.path if Path(path).is_absolute()), str(Path(__file__).parents[2])]
        inherited = {name: os.environ[name] for name in ("LD_LIBRARY_PATH", "PYTHONHOME") if name in os.environ}
        arguments = [theirs.fileno(), handler, memory_mb * MEGABYTE, *([folder] if folder else [])]
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-SPBu", "-Xutf8", "-m", "arcbench.sandbox.guest", *map(str, arguments)],
                env=ENVIRONMENT | inherited | {"PYTHONPATH": os.pathsep.join(paths)},
                cwd=folder or "/",
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is for the episode, and must not look like the code's crash
            )
        self._watched = psutil.Process(self.process.pid)
        assert self.process.stdout is not None
        self._output = self.process.stdout.fileno()
        os.set_blocking(self._output, False)
        try:
            self._exchange(b"", START_SECONDS)
        except Fault as fault:
            raise Unavailable(self.output().strip().rpartition("\n")[2] or str(fault)) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def close(self) -> None:
        with self.process, self._channel:
            self.process.kill()

    def ask[T](self, request: bytes, reply: type[T], seconds: float) -> T:
        """`seconds` limits the time that a `Meter` charges."""
        try:
            return msgspec.json.decode(self._exchange(framed(request), seconds), type=reply)
        except (msgspec.DecodeError, ValueError, RecursionError):
            self.close()
            raise Fault("its answer could not be read") from None

    def output(self) -> str:
        """What the code has printed since this was last called."""
        half, cut = KEPT_OUTPUT // 2, self._printed - len(self._kept)
        kept = self._kept[:half] + (f"\n[{cut:,} bytes cut]\n".encode() if cut else b"") + self._kept[half:]
        self._kept, self._printed = bytearray(), 0
        return kept.decode(errors="replace")

    def _exchange(self, request: bytes, seconds: float) -> bytes:
        meter = Meter(self._watched)
        try:
            reply = self._wait(memoryview(request), meter, seconds)
            self._read_output()
            # Also with an answer in hand: code may overrun, and then finish, while the host is not looking.
            if meter.seconds > seconds:
                raise Fault(f"it ran for more than {seconds:g} s")
            return self._ended() if reply is None else reply
        except BaseException:
            self.close()
            raise
        finally:
            self.charged = min(meter.seconds, seconds)

    def _wait(self, unsent: memoryview, meter: Meter, seconds: float) -> bytes | None:
        """The reply, or None once the time is used up or the process has ended."""
        received = bytearray()
        with selectors.DefaultSelector() as selector:
            selector.register(self._output, selectors.EVENT_READ)
            selector.register(self._channel, selectors.EVENT_READ | selectors.EVENT_WRITE)
            while (reply := complete(received)) is None:
                if meter.until_next_look <= 0:
                    meter.look(waits_for_host=lambda: bool(selector.select(0)))
                    hung_up = self._channel not in selector.get_map()
                    if meter.seconds > seconds or (hung_up and not self.alive):
                        return None
                for key, events in selector.select(meter.until_next_look):
                    if key.fd == self._output:
                        if not self._read_output():
                            selector.unregister(self._output)
                        continue
                    try:
                        if events & selectors.EVENT_WRITE and not (unsent := unsent[self._channel.send(unsent) :]):
                            selector.modify(self._channel, selectors.EVENT_READ)
                        if events & selectors.EVENT_READ:
                            received += self._receive()
                    except ConnectionError:
                        selector.unregister(self._channel)
        return reply

    def _receive(self) -> bytes:
        if not (chunk := self._channel.recv(MEGABYTE)):
            raise ConnectionResetError
        return chunk

    def _read_output(self) -> bool:
        """Take what is waiting, and say whether more can come."""
        try:
            chunk = os.read(self._output, MEGABYTE)
        except BlockingIOError:
            return True
        self._printed += len(chunk)
        self._kept += chunk
        del self._kept[KEPT_OUTPUT // 2 : -KEPT_OUTPUT // 2]
        if self._printed > LONGEST_OUTPUT:
            raise Fault(f"it printed more than {LONGEST_OUTPUT // MEGABYTE} MB")
        return bool(chunk)

    def _ended(self) -> NoReturn:
        code = self.process.wait()
        if -code in OUTSIDE_SIGNALS:
            raise ArcbenchError(
                f"the sandbox was ended from outside, by {signal.Signals(-code).name}. If memory ran out, give the job "
                "more. Run again: the episode resumes."
            )
        raise Fault(f"it crashed ({signal.strsignal(-code)})" if code < 0 else f"it exited with code {code}")


def complete(received: bytearray) -> bytes | None:
    if len(received) < LENGTH.size:
        return None
    (length,) = LENGTH.unpack_from(received)
    if length > LONGEST_REPLY:
        raise Fault(f"its answer was over {LONGEST_REPLY // MEGABYTE} MB")
    return bytes(received[LENGTH.size :]) if len(received) >= LENGTH.size + length else None
