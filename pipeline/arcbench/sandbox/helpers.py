"""Confined copies of the sandbox's process, which do work in advance on cores that are idle.

Nobody waits for a helper, so one that is slow, stuck or dead costs only speed. The standard library's pools need
threads, which a sandbox may not start.
"""

import io
import mmap
import os
import pickle
import signal
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any, NoReturn

MAILBOXES = 2  # so that a task is ready when the last one ends
MAILBOX_BYTES = 8 * 2**20  # for a task, and then for its answer
LONGEST_TASK = 60  # seconds, after which the helper ends


class Helper:
    def __init__(self, confine: Callable[[], None]) -> None:
        self._mailboxes = [mmap.mmap(-1, MAILBOX_BYTES) for _ in range(MAILBOXES)]
        self._labels: dict[int, Any] = {}  # by the number of each mailbox in use, which is all that the pipes carry
        (tasks, asking), (answers, answering) = os.pipe(), os.pipe()
        if not os.fork():
            self._serve(tasks, answering, confine)
        os.close(tasks)
        os.close(answering)
        os.set_blocking(answers, False)
        self._asking, self._answers = io.FileIO(asking, "w"), io.FileIO(answers)

    @property
    def has_room(self) -> bool:
        return len(self._labels) < MAILBOXES

    def submit(self, label: Any, function: Callable[..., Any], *arguments: Any) -> None:
        number = min({*range(MAILBOXES)} - {*self._labels})
        post(self._mailboxes[number], (function, arguments))
        self._labels[number] = label
        with suppress(BrokenPipeError):
            self._asking.write(bytes([number]))

    def answers(self) -> Iterator[tuple[Any, Any]]:
        """Those that are ready, with their labels. None stands for a task that failed, printed or could not be sent."""
        while self._labels and (ready := self._answers.read(1)):
            yield self._labels.pop(ready[0]), pickle.loads(self._mailboxes[ready[0]])

    def _serve(self, tasks: int, answering: int, confine: Callable[[], None]) -> NoReturn:
        try:
            nowhere = os.open(os.devnull, os.O_RDWR)
            for descriptor in {int(each.name) for each in Path("/proc/self/fd").iterdir()} - {tasks, answering}:
                os.dup2(nowhere, descriptor)  # it keeps no line to the host
            os.nice(19)
            confine()
            while number := os.read(tasks, 1):
                signal.alarm(LONGEST_TASK)
                post(mailbox := self._mailboxes[number[0]], attempt(mailbox))
                signal.alarm(0)
                os.write(answering, number)
        finally:
            os._exit(0)


def post(mailbox: mmap.mmap, message: Any) -> None:
    mailbox.seek(0)
    try:
        pickle.dump(message, mailbox)
    except (ValueError, AttributeError, pickle.PicklingError):  # it is too long, or holds a lambda
        post(mailbox, None)


def attempt(task: mmap.mmap) -> Any:
    with suppress(Exception), redirect_stdout(io.StringIO()) as printed, redirect_stderr(printed):
        function, arguments = pickle.loads(task)
        answer = function(*arguments)
        return None if printed.tell() else answer
    return None
