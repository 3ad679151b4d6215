"""``urace label``: write a sheet of the rows to label, and read it back."""

from argparse import Namespace
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from urace.cli import _converters as to, _goals as goals
from urace.cli._flags import COLUMNS, DELTA, LABEL, RACING, READING, add_command, flag, switch
from urace.cli._output import Answer, OutputError, UsageError, tell

if TYPE_CHECKING:
    from urace.labelling import LabelRace
    from urace.tables import Table

_SHEETS = {
    "file": flag("FILE", "every candidate's predictions on the pool, a column each"),
    "--state": flag("FILE", "the race so far; made on the first run") | {"required": True},
    "--tell": flag("SHEET", "read a sheet's labels: blank for not yet, ? for never")
    | {"action": "append", "default": []},
    "--correct": switch("let the sheets change labels that were read before"),
    "--ask": flag("N", "write a sheet of the next N rows to label", to.whole(1)),
    "--out": flag("FILE", "the new sheet (default: beside the state, numbered)"),
    "--export": flag("FILE", "write every label so far as a new CSV sheet"),
    "--id": flag("COL", "the column that names each row on the sheet (default: id)"),
    "--show": COLUMNS["--ignore"] | {"help": "more columns to put on the sheet"},
}
# These have no defaults of their own, so that a later run can tell whether they were given.
_RACE = {
    "--metric": flag("NAME", "accuracy (the default), brier, log_loss or roc_auc", to.metric),
    "--delta": flag("D", "the chance of a wrong answer (default: 0.05)", DELTA["--delta"]["type"]),
    "--tolerance": flag("E", "a gap that does not matter", RACING["--tolerance"]["type"]),
    "--seed": flag("N", "of the draws (default: 0)", to.whole(0)),
    "--columns": COLUMNS["--columns"],
    "--ignore": COLUMNS["--ignore"],
    "--classes": COLUMNS["--ignore"] | {"help": "every label that may come"},
    "--exact-labels": LABEL["--exact-labels"],
    "--positive": LABEL["--positive"],
    "--label": flag("COL", "labels that you have already, blank elsewhere"),
}
_GOALS = goals.GOALS | {"--cost": flag("PRICES", "such as small=0.2,big=3")}
_MOST_FOOTER_ROWS = 8  # that version 0.2 may have taken for totals when it began a race


def add_to(commands: Any) -> None:
    """Add the command."""
    purpose = "choose the few rows worth labelling, until the best model is certified"
    sections = {"fixed by the first run": _RACE | _GOALS, "reading FILE": READING}
    parser = add_command(commands, "label", purpose, _run, "the gaps", _SHEETS, **sections)
    parser.set_defaults(require_winner=False)


def _run(options: Namespace) -> Answer:
    from urace._files import lock_beside
    from urace.tables import about_file, read_table

    goals.check(options)
    state = Path(options.state)
    if not state.parent.is_dir():
        raise OutputError(f"--state {state}: there is no folder {state.parent}.")
    if options.correct and not options.tell:
        tell("warning: --correct changes nothing without a sheet. Give the mended one to --tell.")
    if options.tell and not state.exists():
        raise OutputError(f"--state {state}: there is no such race, so no sheet can belong to it.")
    try:
        # Two people may hand in their sheets at once.
        with lock_beside(state.with_name(f"{state.name}.label"), wait=True):
            race = _load(state) if state.exists() else None
            kept = race._sheet if race else {}
            shown = [options.id or "", *options.show, *",".join(options.show).split(",")]
            with about_file(options.file):
                table = read_table(
                    options.file,
                    sheet=options.sheet,
                    encoding=options.encoding,
                    separator=options.separator,
                    as_text=[*shown, *kept.get("columns", ())],
                )
                for note in table.notes:
                    tell(f"note: {note}")
                race = _same_race(race, table, options) if race else _new_race(table, options)
            return _go_on(race, table, state, options)
    except OSError as error:
        raise OutputError(f"{error.filename or state}: {error.strerror or error}.") from None


def _load(state: Path) -> "LabelRace":
    import urace

    try:
        race = urace.load(state)
    except ValueError as error:
        raise OutputError(str(error)) from None
    if not isinstance(race, urace.LabelRace):
        raise OutputError(f"--state {state} holds another kind of race, which asks for no labels.")
    return race


def _settings(options: Namespace, names: list[str]) -> dict[str, Any]:
    """The arguments of a ``LabelRace`` that were given as flags."""
    given = {
        "metric": options.metric,
        "delta": options.delta,
        "tolerance": options.tolerance,
        "random_state": options.seed,
        "goal": goals.goal(options, SimpleNamespace(candidates=names, costs={}, _of_file={})),
    }
    return {key: value for key, value in given.items() if value is not None}


def _new_race(table: "Table", options: Namespace) -> "LabelRace":
    from urace.cli._pool import read_pool
    from urace.labelling import LabelRace, check_metric

    pool, shown = read_pool(table, options, check_metric(options.metric or "accuracy").name)
    race = LabelRace(**pool, **_settings(options, list(pool["predictions"])))
    race._sheet = shown
    return race


def _same_race(race: "LabelRace", table: "Table", options: Namespace) -> "LabelRace":
    import numpy as np

    from urace.cli._pool import check_unchanged

    controller = race._source.race
    for key, given in _settings(options, controller.lineup.names).items():
        if given != (kept := getattr(controller.settings, key)):
            raise UsageError(
                f"this race's {key.replace('random_state', 'seed')} is {kept}, and cannot change "
                f"to {given} once its rows are drawn. Leave the flag out."
            )
    size = len(race._source.labels)
    if 0 < len(table.rows) - size <= _MOST_FOOTER_ROWS:
        tell(
            f"warning: The race's pool ends at row {table.rows[size - 1]}. Later rows are left out."
        )
        table.keep(np.arange(len(table.rows)) < size)
    race._sheet = check_unchanged(table, options, race)
    return race


def _new_file(name: str, path: Path, *others: Path | None) -> Path:
    """``path``, once it is known that a sheet can be written there at no loss."""
    if path.exists():
        raise OutputError(f"{name} {path} exists, and may hold labels. Name another file.")
    if any(other and other.resolve() == path.resolve() for other in others):
        raise OutputError(f"{name} {path} is also named by another flag. Name another file.")
    if not path.parent.is_dir():
        raise OutputError(f"{name} {path}: there is no folder {path.parent}.")
    return path


def _go_on(race: "LabelRace", table: "Table", state: Path, options: Namespace) -> Answer:
    import numpy as np

    import urace
    from urace.cli._sheet import take_sheets, write_sheet

    report = take_sheets(options.tell, race, options.correct)
    if not (options.tell or race.done) and (waiting := len(race._source.open_rows)):
        tell(
            f"warning: {waiting:,} rows of earlier sheets have no label yet, and come first on any "
            "new sheet. A sheet that you have filled in counts only once you give it to --tell."
        )
    rows = race.ask(options.ask) if options.ask else np.empty(0, np.int64)
    if Path(options.export or "").suffix.lower() in (".xlsx", ".parquet", ".json", ".jsonl"):
        raise OutputError(f"--export {options.export}: it writes CSV, so end the name in .csv.")
    export = options.export and _new_file("--export", Path(options.export), state)
    numbered = (state.with_name(f"{state.stem}-{n}.csv") for n in range(1, 1_000_000))
    free = (p for p in numbered if not (p.exists() or (export and p.resolve() == export.resolve())))
    path = Path(options.out) if options.out else next(free)
    if len(rows):
        _new_file("--out", path, state, export)
    urace.save(race, state)  # first, so that no sheet ever holds a row that the race has not asked
    for line in report:
        tell(line)
    if export:
        write_sheet(export, race, table, np.array(list(race.labels), np.int64))
        tell(f"Wrote every label so far to {export} ({len(race.labels):,} rows).")
    if len(rows):
        write_sheet(path, race, table, rows)
        tell(f"Fill in the column 'label' of {path} ({len(rows):,} rows), and give it to --tell.")
    elif options.ask:
        tell("The race is over, so there is no new sheet.")
    result = race.result()
    return Answer(result, exit_code=goals.exit_code(result))
