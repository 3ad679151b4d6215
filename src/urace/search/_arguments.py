"""What scikit-learn's own search would refuse, and where it would send the arguments of ``fit``."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

import sklearn
from sklearn.utils.metadata_routing import process_routing

# Before 1.7 a search without metadata routing gives sample weights to the estimator alone.
_WEIGHS_SCORES = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 7)
_UNWEIGHTED = "does not support sample_weight"


class Routes(NamedTuple):
    """The keyword arguments of the estimator's ``fit``, the scorer and the splitter."""

    fit: dict[str, Any]
    score: dict[str, Any]
    split: dict[str, Any]


def check_and_route(search: Any, sklearn_fit: Callable[..., Any], params: dict[str, Any]) -> Routes:
    """Refuse what scikit-learn's ``fit`` would of the search's arguments, and route ``params``."""
    _rehearse(search, sklearn_fit)
    if sklearn.get_config()["enable_metadata_routing"]:
        routed = process_routing(search, "fit", **params)
        parts = routed.estimator.fit, routed.scorer.score, routed.splitter.split
        return Routes(*map(dict, parts))
    fit = dict(params)
    split = {"groups": fit.pop("groups", None)}
    weights = fit.get("sample_weight")
    weighs = weights is not None and _weighs_scores(search, sklearn_fit)
    return Routes(fit, {"sample_weight": weights} if weighs else {}, split)


def _weighs_scores(search: Any, sklearn_fit: Callable[..., Any]) -> bool:
    """Whether the scorer gets the weights. One of several metrics hands them on as each allows."""
    with warnings.catch_warnings(record=True, action="always") as heard:
        _rehearse(search, sklearn_fit, sample_weight=[1.0])
    refusals = [text for warning in heard or () if _UNWEIGHTED in (text := str(warning.message))]
    for text in refusals:
        scorer = text.partition(_UNWEIGHTED)[0]
        warnings.warn(f"{scorer}{_UNWEIGHTED}, so its scores are unweighted.", stacklevel=6)
    scorers = len(search.scoring) if isinstance(search.scoring, list | tuple | dict) else 1
    return _WEIGHS_SCORES and len(refusals) < scorers


class _Rehearsed(Exception):
    pass


class _NoFolds:
    def split(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise _Rehearsed

    get_n_splits = split


def _rehearse(search: Any, sklearn_fit: Callable[..., Any], **params: Any) -> None:
    """Run scikit-learn's ``fit`` on a copy of the search, up to where it asks for folds.

    Its checks are private and change between versions. This applies those of the one installed.
    """
    copy = object.__new__(type(search))  # a user's subclass may take other arguments
    arguments = {name: value for name, value in vars(search).items() if not name.startswith("_")}
    vars(copy).update(arguments, cv=_NoFolds())
    with suppress(_Rehearsed):
        sklearn_fit(copy, [[0]], **params)
