"""The outcome of a race over cross-validation folds."""

from dataclasses import dataclass, field
from typing import Any

from urace.display import Result
from urace.search._effects import draw_effects
from urace.search._values import is_number, parameter_names, value_text


@dataclass(frozen=True)
class SearchStanding:
    """One setting's place in a search.

    Attributes
    ----------
    name : str
        The setting as text, such as "C=1, gamma=0.1". Two settings may have the same.
    index : int
        Its row in ``cv_results_``.
    status : str
        "best"; "finished", with every fold; "dropped" by the rule; "failed", where a fit or a
        score failed; "untried", where screening passed over it; or "unfinished", where the time
        ran out or the search was interrupted first.
    estimate : float
        The mean of ``scores``; NaN with none, or after a failure.
    gap : float
        The leader's mean advantage on the folds that this setting ran.
    n_folds : int
        Folds that it ran, which are always the first: a dropped setting left after this many.
    scores : tuple of float
        Its score on each of those folds. Higher is better.
    """

    name: str
    index: int
    status: str
    estimate: float
    gap: float
    n_folds: int
    scores: tuple[float, ...]
    _params: tuple[tuple[str, Any], ...] = field(default=(), repr=False, compare=False)


@dataclass(frozen=True, repr=False)
class SearchResult(Result):
    """Who left a search when, and the fits and time that saved. Print it.

    The race approximates the exhaustive search, and certifies nothing.

    Attributes
    ----------
    leader : str
        The setting picked, which is the first of ``standings``. Where nothing is picked (several
        metrics and ``refit=False``), the best by ``metric``.
    standings : tuple of SearchStanding
        The leader, the others that finished, best first, then the rest, last to leave first.
    metric : str
        The score that was raced.
    evidence : str
        What the rule read: "rows" (each test row's part in the score), "folds" (fold scores
        alone), or "none" where every fold was run regardless; ``notes`` then says why.
    n_splits : int
        Folds in an exhaustive search of one setting.
    fits, fits_saved : int
        The scores of a setting on a fold that were found, and those that an exhaustive search
        would add. The refit is in neither.
    work : float
        ``fits / (fits + fits_saved)``.
    stopped : str
        "done"; "time" where ``max_seconds`` cut the search short; or "interrupted", after Ctrl-C.
    caution : float
        Standard errors by which a setting had to trail before it rested.
    inflation : float
        φ: how many times more the folds disagreed than their rows explain. NaN if not measured.
    notes : tuple of str
        What else the reader should know, such as folds that disagree.
    certified : bool
        Always False.
    tolerance : float
        A setting could also rest if it could not lead by more than this.
    tried : int
        Settings that ran at least one fold.
    fits_shared, fits_replayed : int
        Of ``fits``, those read from a fit with more rounds, and those taken from the journal.
    seconds, seconds_saved : float
        The time that all the workers spent on ``fits``, and an estimate of what an exhaustive
        search would add.
    """

    leader: str
    standings: tuple[SearchStanding, ...]
    metric: str
    evidence: str
    n_splits: int
    fits: int
    fits_saved: int
    work: float
    stopped: str
    caution: float
    inflation: float
    notes: tuple[str, ...]
    certified: bool = False
    tolerance: float = 0.0
    fits_shared: int = field(default=0, compare=False)
    fits_replayed: int = field(default=0, compare=False)
    seconds: float = field(default=float("nan"), compare=False)
    seconds_saved: float = field(default=float("nan"), compare=False)

    @property
    def tried(self) -> int:
        return sum(entry.n_folds > 0 for entry in self.standings)

    @property
    def _settings(self) -> list[dict[str, Any]]:
        return [dict(entry._params) for entry in self.standings]

    def to_frame(self, backend: str | None = None) -> Any:
        """The standings as a DataFrame, with a column ``param_<name>`` for each parameter.

        A column of numbers is numeric, with None as a missing value. Any other holds text.
        """
        frame, settings, columns = super().to_frame(backend), self._settings, {}
        for name in parameter_names(settings):
            values = [setting.get(name) for setting in settings]
            given = [value for value in values if value is not None]
            if not (all(map(is_number, given)) or {*map(type, given)} == {bool}):
                values = [value_text(each[name]) if name in each else None for each in settings]
            columns[f"param_{name}"] = values
        if hasattr(frame, "assign"):
            return frame.assign(**columns)
        return frame.hstack(type(frame)(columns, strict=False)) if columns else frame

    def plot_effects(self, axes: Any = None) -> Any:
        """Draw each parameter's effect on the score. Needs the ``plot`` extra.

        Parameters
        ----------
        axes : sequence of matplotlib axes, optional
            One for each parameter that varies.

        Returns
        -------
        list of matplotlib axes
        """
        gaps, indices = zip(*((entry.gap, entry.index) for entry in self.standings), strict=True)
        return draw_effects(self._settings, gaps, indices, self.metric, axes)
