"""``python -m urace`` is the ``urace`` command."""

from urace.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
