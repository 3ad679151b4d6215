"""The README's picture: the race of `urace demo`, with who left when."""

from experiments._common import FIGURES, parser
from urace.cli import main

if __name__ == "__main__":
    parser(__doc__).parse_args()
    raise SystemExit(main(["demo", "--format", "markdown", "--plot", str(FIGURES / "race.png")]))
