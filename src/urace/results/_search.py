"""The outcome of a race over cross-validation folds."""

from dataclasses import dataclass

from urace.results._base import Result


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
        score failed; or "unfinished", where the time ran out first.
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


@dataclass(frozen=True, repr=False)
class SearchResult(Result):
    """Who left a search when, and the fits that saved. Print it.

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
        Fits run, and those that an exhaustive search would add. The refit is in neither.
    work : float
        ``fits / (fits + fits_saved)``.
    stopped : str
        "done", or "time" where ``max_seconds`` cut the search short.
    caution : float
        Standard errors by which a setting had to trail before it rested.
    inflation : float
        φ: how many times more the folds disagreed than their rows explain. NaN if not measured.
    notes : tuple of str
        What else the reader should know, such as folds that disagree.
    certified : bool
        Always False.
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
