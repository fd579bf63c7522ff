"""Keeping a tensor's memory in place for as long as a view or a pointer table points into it."""

import threading
from typing import Any

import torch

# The methods of a storage that move its bytes to shared memory, and free the old ones.
_MOVES = ("_share_fd_cpu_", "_share_filename_cpu_")


def pin(tensor: Any, storage: Any) -> object:
    """Something that keeps the storage's memory where it is, for as long as it lives."""
    # PyTorch never again resizes a storage that NumPy has seen. Nothing here may undo that, since
    # the user's own `Tensor.numpy()` relies on it.
    tensor.new_empty(0, dtype=torch.uint8).set_(storage).numpy()
    if storage.resizable():
        raise BufferError("the tensor's memory cannot be pinned; view a copy in a NumPy array")
    return storage if storage.is_shared() else _Pin(storage, _can_lend(tensor, storage))


def _can_lend(tensor: Any, storage: Any) -> bool:
    # PyTorch knows page-locked memory by its owner, so that must not change.
    return hasattr(storage, "_swap_data_ptr_") and not tensor.is_pinned()


def _refuse_move(*arguments: Any) -> None:
    raise RuntimeError(
        "the tensor cannot move to shared memory while a view or a pointer table of restride's "
        "points into it; share it first, or share a clone"
    )


class _Loan:
    """The state of a storage's memory: who pins it, and its owner meanwhile."""

    lock = threading.RLock()

    def __init__(self) -> None:
        self.pins: set[int] = set()
        self.owner: Any = None


class _Pin:
    """`share_memory_` frees the memory even of a storage that cannot be resized. So the first pin
    takes the memory over and lends it back, and the last one returns it. Where that cannot be done,
    the storage refuses to move meanwhile.
    """

    def __init__(self, storage: Any, can_lend: bool) -> None:
        self.storage = storage
        self.loan: _Loan = vars(storage).setdefault("_restride_loan", _Loan())
        with _Loan.lock:
            self.loan.pins.add(id(self))
            if not can_lend:
                vars(storage).update(dict.fromkeys(_MOVES, _refuse_move))
            elif self.loan.owner is None:
                self.loan.owner = torch._C._construct_storage_from_data_pointer(
                    storage.data_ptr(), torch.device("cpu"), storage.nbytes()
                )
                storage._swap_data_ptr_(self.loan.owner)

    def __del__(self) -> None:
        with self.loan.lock:
            self.loan.pins.discard(id(self))
            if self.loan.pins:
                return
            for name in _MOVES:
                vars(self.storage).pop(name, None)
            owner, self.loan.owner = self.loan.owner, None
            if owner is not None and owner.data_ptr() == self.storage.data_ptr():
                self.storage._swap_data_ptr_(owner)
