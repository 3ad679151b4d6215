"""``urace label``: write a sheet of the rows to label, and read it back."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from urace.cli import _converters as to, _goals as goals
from urace.cli._flags import COLUMNS, DELTA, LABEL, RACING, READING, add_command, flag, switch
from urace.cli._output import Answer, OutputError, tell

if TYPE_CHECKING:
    from urace.labelling import LabelRace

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


def add_to(commands: Any) -> None:
    """Add the command."""
    purpose = "choose the few rows worth labelling, until the best model is certified"
    sections = {"fixed by the first run": _RACE | _GOALS, "reading FILE": READING}
    parser = add_command(commands, "label", purpose, _run, "the gaps", _SHEETS, **sections)
    parser.set_defaults(require_winner=False)


def _run(options: Namespace) -> Answer:
    from urace._files import lock_beside
    from urace.cli._pool import check_same_race, new_race
    from urace.cli._sheet import exchange_sheets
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
                if race is None:
                    race = new_race(table, options)
                else:
                    check_same_race(race, table, options)
            exchange_sheets(race, table, state, options)
    except OSError as error:
        raise OutputError(f"{error.filename or state}: {error.strerror or error}.") from None
    result = race.result()
    return Answer(result, exit_code=goals.exit_code(result))


def _load(state: Path) -> "LabelRace":
    import urace

    try:
        race = urace.load(state)
    except ValueError as error:
        raise OutputError(str(error)) from None
    if not isinstance(race, urace.LabelRace):
        raise OutputError(f"--state {state} holds another kind of race, which asks for no labels.")
    return race
