"""urace inside other frameworks: ``integrations.optuna`` and ``integrations.river``."""

import lazy_loader

__getattr__ = lazy_loader.attach(__name__, ["optuna", "river"])[0]
