"""Running the command in this process."""

import json
import shlex
from typing import NamedTuple

import pytest

from urace.cli import main


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def cli(capsys):
    """Run a command line, in an empty folder."""

    def run(line):
        try:
            code = main(shlex.split(line))
        except SystemExit as exit:
            code = exit.code
        return Run(code, *capsys.readouterr())

    return run
