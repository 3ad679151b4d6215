"""Ensembles whose first n rounds, or trees, are the very model that a fit of n would give.

One adapter for each library. A class that is not listed here, a subclass too, is fitted in full.
Parameters only tell which settings are worth fitting together. Whether a fit may be cut is read
from the fitted model, in which the library has resolved its aliases and chosen its defaults.
"""

import json
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from urace.search._prefixes import last_step
from urace.search._settings import SettingTable, is_count

# Arguments of `fit` that are known to leave the earlier rounds independent of the total.
_HARMLESS = {"sample_weight", "categorical_feature", "cat_features", "feature_name", "verbose"}


class Adapter(NamedTuple):
    """How one library's models are cut short.

    Attributes
    ----------
    names : the parameters that can set the number of rounds
    cut : leaves a fitted model with its first n rounds only
    allows : whether settings with these parameters (those that are not None) are fitted together
    is_plain : whether a model that was fitted for n rounds added to it in each, and changed nothing
        that was there. scikit-learn's always do, until they stop for good.
    steps : numbers of rounds at which the library changes its defaults; no fit is shared across one
    """

    names: tuple[str, ...]
    cut: Callable[[Any, int], None]
    allows: Callable[[dict[str, Any]], bool] = lambda params: True
    is_plain: Callable[[Any, int], bool] = lambda model, rounds: True
    steps: tuple[int, ...] = ()


def _cut_lightgbm(model: Any, rounds: int) -> None:
    model.booster_.best_iteration = rounds  # where its predictions stop


def _lightgbm_allows(params: dict[str, Any]) -> bool:
    kinds = {
        str(params.get(name, "gbdt")).lower() for name in ("boosting_type", "boosting", "boost")
    }
    # LightGBM has a dozen other names for the rounds and for stopping early.
    others = (name for name in params if any(word in name for word in ("iter", "round", "stop")))
    return kinds <= {"gbdt", "goss"} and not {*others, *({"num_tree", "num_trees"} & {*params})}


def _lightgbm_is_plain(model: Any, rounds: int) -> bool:
    # A round that finds no split keeps no tree, and the model does not say which round that was.
    record = model.booster_.model_to_string(num_iteration=1).splitlines()
    expected = {"[boosting: gbdt]", f"[num_iterations: {rounds}]"}
    return model.booster_.current_iteration() == rounds and expected <= {*record}


def _cut_xgboost(model: Any, rounds: int) -> None:
    model.get_booster().best_iteration = rounds - 1  # where its predictions stop


def _xgboost_allows(params: dict[str, Any]) -> bool:
    schedules = {"callbacks", "early_stopping_rounds", "rate_drop", "one_drop", "process_type"}
    return params.get("booster", "gbtree") == "gbtree" and not schedules & {*params}


def _xgboost_is_plain(model: Any, rounds: int) -> bool:
    booster = model.get_booster()
    used = json.loads(booster.save_config())["learner"]["gradient_booster"]
    return (
        booster.num_boosted_rounds() == rounds
        and booster.attr("best_iteration") is None
        and (used["name"], used["gbtree_train_param"]["process_type"]) == ("gbtree", "default")
    )


def _cut_catboost(model: Any, rounds: int) -> None:
    model.shrink(rounds)


def _catboost_allows(params: dict[str, Any]) -> bool:
    # Without a learning rate it derives one from the total. A callback may read the total too.
    return bool({"learning_rate", "eta"} & {*params}) and "callback" not in params


def _catboost_is_plain(model: Any, rounds: int) -> bool:
    used = model.get_all_params()
    return (
        model.tree_count_ == rounds
        and used["task_type"] == "CPU"
        and not (used["model_shrink_rate"] or used["use_best_model"])
        # A cut may lose track of the features that it derives from these.
        and not (model.get_text_feature_indices() or model.get_embedding_feature_indices())
    )


def _cut_lists(*attributes: str) -> Callable[[Any, int], None]:
    def cut(model: Any, rounds: int) -> None:
        for name in attributes:
            setattr(model, name, getattr(model, name)[:rounds])
        if hasattr(model, "n_estimators"):
            model.n_estimators = rounds

    return cut


_TREES = Adapter(("n_estimators",), _cut_lists("estimators_"))
_ADAPTERS = {
    ("lightgbm", "LGBM"): Adapter(
        ("n_estimators",), _cut_lightgbm, _lightgbm_allows, _lightgbm_is_plain
    ),
    ("xgboost", "XGB"): Adapter(
        ("n_estimators",), _cut_xgboost, _xgboost_allows, _xgboost_is_plain
    ),
    ("catboost", "CatBoost"): Adapter(
        ("iterations", "n_estimators", "num_boost_round", "num_trees"),
        _cut_catboost,
        _catboost_allows,
        _catboost_is_plain,
        steps=(200, 500),
    ),
    ("sklearn", "RandomForest"): _TREES,
    ("sklearn", "ExtraTrees"): _TREES,
    ("sklearn", "GradientBoosting"): _TREES,
    ("sklearn", "HistGradientBoosting"): Adapter(("max_iter",), _cut_lists("_predictors")),
    ("sklearn", "AdaBoost"): Adapter(
        ("n_estimators",), _cut_lists("estimators_", "estimator_weights_")
    ),
}
_NAMES = {name for adapter in _ADAPTERS.values() for name in adapter.names}


def adapter_for(model: Any, fit_params: dict[str, Any]) -> Adapter | None:
    """The adapter of a model that may be cut short, when it is fitted with these arguments."""
    library = type(model).__module__.partition(".")[0]
    kind = type(model).__name__.removesuffix("Classifier").removesuffix("Regressor")
    adapter = _ADAPTERS.get((library, kind))
    if adapter is None or not {name.rpartition("__")[2] for name in fit_params} <= _HARMLESS:
        return None
    params = {name: value for name, value in model.get_params().items() if value is not None}
    return adapter if adapter.allows(params) else None


def find_families(
    settings: SettingTable, build: Callable[..., Any], fit_params: dict[str, Any]
) -> None:
    """Group the settings that one fit can serve. ``build`` makes a setting's model."""
    groups: dict[Any, dict[int, int]] = defaultdict(dict)
    for index, codes in enumerate(settings.codes):
        for name, value in settings.params[index].items():
            if name.rpartition("__")[2] in _NAMES and is_count(value):
                others = frozenset(item for item in codes.items() if item[0] != name)
                groups[name, others][index] = int(value)
    for (name, _), rounds in groups.items():
        if len(rounds) < 2:
            continue
        start, model = last_step(build(settings.params[min(rounds)]))
        adapter = adapter_for(model, fit_params)
        if adapter and name in [start + each for each in adapter.names]:
            for side in range(len(adapter.steps) + 1):
                settings.add_family(
                    {index: n for index, n in rounds.items() if bisect(adapter.steps, n) == side}
                )
