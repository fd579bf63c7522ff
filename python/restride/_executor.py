"""Hands the tasks of `convert` to a `concurrent.futures.Executor`."""

import os
import pickle
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from contextlib import suppress
from functools import cached_property
from queue import Empty, SimpleQueue
from typing import Any

from . import _native


class Ticket(bytes):
    """Says which part of a conversion a task is to write."""


def reusable(value: Any) -> Any:
    """Operations with each iterator made a tuple, since they are read many times."""
    if isinstance(value, dict):
        return {key: reusable(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return list(map(reusable, value))
    return tuple(map(reusable, value)) if isinstance(value, tuple | Iterator) else value


def convert_part(call: bytes, ticket: bytes) -> bool:
    """One task. It returns False if the conversion is over, or its folder cannot be seen."""
    arguments, keywords = pickle.loads(call)
    keywords["executor"] = Ticket(ticket)
    return bool(_native.convert(*arguments, **keywords))


class Submitter:
    """The tasks of one conversion."""

    # The most that are unfinished at once. An executor does not say how many workers it has.
    capacity = 1024

    def __init__(
        self,
        executor: Executor,
        source: Any,
        target: Any,
        operations: tuple[Any, ...],
        keywords: dict[str, Any],
    ) -> None:
        if not isinstance(executor, Executor):
            raise TypeError(
                "convert: executor must be a concurrent.futures.Executor, such as the "
                f"get_executor() of a Dask client, not {type(executor).__name__}"
            )
        self.executor = executor
        self.source, self.target, self.operations = source, target, operations
        self.keywords = keywords
        self.bytes_of: dict[Future[bool], int] = {}
        self.ended: SimpleQueue[Future[bool]] = SimpleQueue()

    @cached_property
    def call(self) -> bytes:
        """The arguments of `convert`, pickled, since Dask would take a tuple for a task."""
        is_list = isinstance(self.source, list | tuple)
        source = list(map(os.fspath, self.source)) if is_list else os.fspath(self.source)
        return pickle.dumps(((source, os.fspath(self.target), *self.operations), self.keywords))

    def submit(self, ticket: bytes, byte_count: int) -> None:
        future = self.executor.submit(convert_part, self.call, ticket)
        self.bytes_of[future] = byte_count
        future.add_done_callback(self.ended.put)

    def finished(self) -> list[int]:
        """The bytes of each task that has ended since. It raises the error of one that failed."""
        ended = []
        with suppress(Empty):
            ended.append(self.ended.get(timeout=0.05))
            while True:
                ended.append(self.ended.get_nowait())
        if not all(future.result() for future in ended):
            raise OSError(
                f"convert: a worker cannot see the folder of {os.fsdecode(self.target)}: every "
                "worker needs the sources and the target at the same paths, on shared storage"
            )
        return [self.bytes_of.pop(future) for future in ended]

    def cancel(self) -> None:
        """Withdraws the tasks that have not started. The others stop at their next write."""
        for future in self.bytes_of:
            future.cancel()
