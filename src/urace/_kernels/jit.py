"""The one way in which kernels are compiled: lazily, cached where possible, without the GIL."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event

F = TypeVar("F", bound=Callable[..., Any])

_PATIENCE_SECONDS = 1.5


def kernel(function: F) -> F:
    """Compile ``function`` on its first call.

    Pass writable, C-contiguous arrays of one dtype an argument: every other kind is another
    compilation. The cache does not notice a change in another file, so keep a call chain in one.
    """
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # neither the install nor the user's cache folder can be written
        compiled._cache = _OptionalCache(function)  # where numba's cache=True puts its own
    return cast(F, compiled)


class _OptionalCache(caching.FunctionCache):
    """numba's cache on disk. A damaged file or a full disk costs a compilation, and no error."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            return self._forget()

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception:  # the index is written first, and may now name a file of older code
            self._forget()

    def _forget(self) -> None:
        with suppress(OSError):
            self.flush()


class _CompileNotice(event.Listener):
    """Says once, on the ``urace`` logger, that a wait is for the compiler."""

    def __init__(self) -> None:
        self._timer: threading.Timer | None = None
        self._depth = 0
        self._said = False
        self._started = self._waited = 0.0  # several short compilations add up to a long wait

    def on_start(self, compilation: Any) -> None:
        if self._is_ours(compilation):
            self._depth += 1
            if self._depth == 1 and not self._said:
                self._started = time.monotonic()
                self._timer = threading.Timer(_PATIENCE_SECONDS - self._waited, self._say)
                self._timer.daemon = True
                self._timer.start()

    def on_end(self, compilation: Any) -> None:
        if self._is_ours(compilation):
            self._depth -= 1
            if self._depth == 0 and self._timer is not None:
                self._timer.cancel()
                self._waited += time.monotonic() - self._started

    @staticmethod
    def _is_ours(compilation: Any) -> bool:
        module = compilation.data["dispatcher"].py_func.__module__
        return str(module).startswith(__package__)

    def _say(self) -> None:
        self._said = True
        logging.getLogger("urace").warning(
            "urace: compiling for this machine, which takes a few seconds on first use."
        )


event.register("numba:compile", _CompileNotice())
