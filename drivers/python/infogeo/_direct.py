"""The core's typed calls, on NumPy arrays or on the current stream of PyTorch or CuPy."""

import sys
import threading
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from infogeo import _core, _ranks
from infogeo._types import Array
from infogeo._values import as_stored

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
# Such a call takes a second at most, so it need not listen for Ctrl-C, and would gain little from a GPU.
_MOST_HOST_VALUES = 1 << 19
_MOST_STREAMS = 2  # each has its library handles and workspace
_NO_WAIT = -1  # DLPack's word for a consumer that works on the producer's stream

Shape = tuple[int, ...]


class _Streams(threading.local):
    """This thread's devices, the one used longest ago first."""

    def __init__(self) -> None:
        self.opened: dict[tuple[int, int], _core.Stream] = {}

    def adopt(self, gpu: int, handle: int, owner: object) -> _core.Stream:
        stream = self.opened.pop((gpu, handle), None) or _core.Stream(gpu, handle, owner)
        self.opened[gpu, handle] = stream
        if len(self.opened) > _MOST_STREAMS:
            del self.opened[next(iter(self.opened))]
        return stream


_streams = _Streams()


def directly(
    call: Callable[..., bool],
    shape: Callable[..., Shape | None],
    settings: Mapping[str, object],
    *arrays: Any,
) -> Array | None:
    """The result of a typed call, or None if the command is needed. `shape` gives it from the arrays'."""
    threads = settings.get("threads", 0)
    if settings and not (len(settings) == 1 and type(threads) is int and 0 < threads <= 1024):
        return None
    if type(arrays[0]) is not np.ndarray:
        return _on_stream(call, shape, arrays)
    for array in arrays:
        if type(array) is not np.ndarray or array.dtype not in _FLOATS or array.size > _MOST_HOST_VALUES:
            return None
        if not array.flags.c_contiguous:
            return None
    if (extents := shape(*[array.shape for array in arrays])) is None or _ranks.session().size > 1:
        return None
    out = np.empty(extents, arrays[0].dtype)
    return out if call(*arrays, out, 1 if _ranks.has_lost_its_threads() else threads) else None


def _on_stream(call: Callable[..., bool], shape: Callable[..., Shape | None], arrays: tuple[Any, ...]) -> Any:
    first, torch, cupy = arrays[0], sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and type(first) is torch.Tensor and first.is_cuda:
        library, gpu, device = torch, first.device.index, torch.cuda.device(first.device)
    elif cupy and type(first) is cupy.ndarray:
        library, gpu, device = cupy, first.device.id, first.device
    else:
        return None
    if first.dtype not in (library.float32, library.float64) or _ranks.session().size > 1:
        return None
    if any(type(array) is not type(first) or array.device != first.device for array in arrays):
        return None
    if (extents := shape(*[tuple(array.shape) for array in arrays])) is None:
        return None
    with device:  # the library's own allocator makes the result, in the stream's order
        if library is torch:
            stream, out = library.cuda.current_stream(), first.new_empty(extents)
            handle = stream.cuda_stream
        else:
            stream, out = library.cuda.get_current_stream(), library.empty(extents, first.dtype)
            handle = stream.ptr
        exported = [as_stored(array).__dlpack__(stream=_NO_WAIT) for array in (*arrays, out)]
        return out if call(*exported, _streams.adopt(gpu, handle, stream)) else None
