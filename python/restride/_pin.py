"""Keeping a tensor's memory in place for as long as a view or a pointer table points into it."""

import threading
from typing import Any

import torch


def pin(tensor: Any, storage: Any) -> object:
    """Something that keeps the storage's memory where it is, for as long as it lives."""
    # PyTorch knows shared and page-locked memory by its owner, so that must not change.
    if hasattr(storage, "_swap_data_ptr_") and not (storage.is_shared() or tensor.is_pinned()):
        return _Pin(storage)
    # PyTorch never again resizes a storage that NumPy has seen.
    return torch.empty(0, dtype=torch.uint8, device="cpu").set_(storage).numpy()


class _Loan:
    """The state of a storage's memory: who pins it, and its owner meanwhile."""

    lock = threading.RLock()

    def __init__(self) -> None:
        self.pins: set[int] = set()
        self.owner: Any = None


class _Pin:
    """Holding a storage is not enough, since `resize_` and `share_memory_` free its memory. So the
    first pin takes the memory over and lends it back, in a form that cannot be resized, and the
    last one returns it.
    """

    def __init__(self, storage: Any) -> None:
        self.storage = storage
        self.loan: _Loan = vars(storage).setdefault("_restride_loan", _Loan())
        with _Loan.lock:
            self.loan.pins.add(id(self))
            if self.loan.owner is None:
                self.loan.owner = torch._C._construct_storage_from_data_pointer(
                    storage.data_ptr(), torch.device("cpu"), storage.nbytes()
                )
                storage._swap_data_ptr_(self.loan.owner)

    def __del__(self) -> None:
        with self.loan.lock:
            self.loan.pins.discard(id(self))
            if not self.loan.pins:
                owner, self.loan.owner = self.loan.owner, None
                if owner.data_ptr() == self.storage.data_ptr():
                    self.storage._swap_data_ptr_(owner)
