"""scikit-learn's callbacks (1.9 and later), which hear of a race as they do of its own searches."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

try:
    from sklearn.callback import with_callbacks
except ImportError:

    def with_callbacks(method: Any) -> Any:
        return method


class Listeners(NamedTuple):
    """The callbacks of one task of ``search``. ``context`` is None where there are none."""

    search: Any = None
    context: Any = None

    @classmethod
    def of(cls, search: Any) -> "Listeners":
        """Those of the search's ``fit``, which must be decorated ``with_callbacks``."""
        if not hasattr(search, "_init_callback_context"):
            return cls()
        context = search._init_callback_context(max_subtasks=1 + (search.refit is not False))
        return cls(search, context) if hasattr(search, "_skl_callbacks") else cls()

    def below(self, name: str, **options: Any) -> "Listeners":
        """Those of a part of this task."""
        return self._replace(context=self.context and self.context.subcontext(name, **options))

    @contextmanager
    def told(self, *data: Any, model: Any = None, weights: Any = None) -> Iterator[None]:
        """Announce the task's start and end, and meanwhile hand the callbacks on to ``model``."""
        if self.context is None:
            yield
            return
        facts = dict(zip(("X", "y"), data, strict=False), estimator=self.search)
        facts["metadata"] = None if weights is None else {"sample_weight": weights}
        with nullcontext() if model is None else self.context.propagate_callback_context(model):
            self.context.call_on_fit_task_begin(**facts)
            try:
                yield
            finally:
                self.context.call_on_fit_task_end(**facts)
