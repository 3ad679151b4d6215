"""The function that ``tune`` is given: how it is called, and what to say when it fails."""

import inspect
import math
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from traceback import format_exc
from typing import Any

import numpy as np

from urace._validation import warn
from urace.display import words as say
from urace.search._proposal_run import ProposalRun
from urace.search._run import FitOutcome
from urace.search._scores import Fit, FoldTask
from urace.search._settings import Member

SHOWN_ERRORS = 3


@dataclass(frozen=True)
class Function:
    """How the function is called. ``sign`` makes higher better. See ``Work``."""

    function: Callable[..., Any]
    takes_instance: bool
    takes_seed: bool
    seed_by_name: bool
    sign: int
    error_score = math.nan

    @classmethod
    def of(cls, function: Any, has_instances: bool, sign: int) -> "Function":
        if not callable(function):
            raise TypeError(f"The first argument must be the function to tune; got {function!r}.")
        signature = inspect.signature(function)
        given = [None] * (1 + has_instances)  # the setting, and the instance
        forms: list[tuple[list[Any], dict[str, Any]]] = [(given, {})]
        if not has_instances:  # the seed is then the instance, under any name that lacks a default
            forms.append(([*given, 0], {}))
        if "seed" in signature.parameters:
            forms.insert(0, (given, {"seed": 0}))
        for arguments, keywords in forms:
            try:
                signature.bind(*arguments, **keywords)
            except TypeError:
                continue
            takes_seed = bool(keywords) or arguments is not given
            return cls(function, has_instances, takes_seed, bool(keywords), sign)
        form = "(params, instance) or (params, instance, seed)"
        raise TypeError(
            f"The function must take {form if has_instances else '(params, seed) or (params)'}, "
            f"where params is a dict; it takes {signature}."
        )

    def run(self, ladder: list[Member], fit: Fit, part: Any, listeners: Any) -> list[FitOutcome]:
        (instance, seed), start = part, time.perf_counter()
        arguments = [dict(ladder[0].params), *([instance] if self.takes_instance else [])]
        if self.takes_seed and not self.seed_by_name:
            arguments.append(seed)
        try:
            value = self.function(*arguments, **({"seed": seed} if self.seed_by_name else {}))
            number = value.item() if getattr(value, "shape", None) in ((), (1,)) else value
            if isinstance(number, Real) and math.isfinite(number):
                score, error = self.sign * float(number), None
            else:
                score, error = None, f"It returned {value!r:.80}, which is not a finite number."
        except (Exception, SystemExit):  # a script's `main` may end in `sys.exit`
            score, error = None, format_exc()
        seconds = time.perf_counter() - start
        return [FitOutcome(score, None, None, seconds, 0.0, error, seconds=seconds)]


def refuse_broken_instance(run: ProposalRun, order: list[int], failures: int) -> None:
    """Raise if an instance has failed for so many settings, and served none.

    It would rule out each leader in turn, and leave the pick to the worst. ``order`` has each
    fold's index among the instances.
    """
    for fold in run.state.failed_folds():
        if len(met := np.flatnonzero(run.state.told[:, fold])) >= failures:
            raise ValueError(
                f"Every call on instances[{order[fold]}] has failed, for good settings and poor "
                "ones. Mend or remove it, or return a penalty there; a journal then needs a new "
                "file. The first error:\n"
                f"{run.outcomes[FoldTask(int(met[0]), fold)].fit_error}"
            )


def report_failures(run: ProposalRun, order: list[int]) -> str | None:
    """Warn of the calls that failed, and return a note on them. Raise if no setting is left."""
    errors = Counter(each.fit_error for each in run.outcomes.values() if each.fit_error)
    if not errors:
        return None
    message = f"{errors.total():,} of {say.counted(len(run.outcomes), 'call')} failed"
    tally = "".join(f"\n\n{n} with this error:\n{e}" for e, n in errors.most_common(SHOWN_ERRORS))
    message += (
        ", and no setting is left."
        if run.state.leader is None
        else ", and their settings rank last."
    )
    if order and (folds := run.state.failed_folds()):
        message += f" None succeeded on instances[{order[folds[0]]}], which may be at fault."
    if run.state.leader is None:
        raise ValueError(message + tally)
    warn(message + tally)
    return message
