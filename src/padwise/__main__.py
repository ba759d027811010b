"""The `padwise` command."""

import argparse
import io
import sys
from pathlib import Path


def seconds(text: str) -> float:
    if not 0 < float(text) <= 24 * 3600:
        raise argparse.ArgumentTypeError("give more than 0 seconds, and at most a day")
    return float(text)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("padwise", description="Get ready for a workshop.")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser(
        "workshop", help="write or update the notebooks in DIR, and add the models"
    ).add_argument("folder", metavar="DIR", type=Path)
    doctor = commands.add_parser(
        "doctor", help="check this computer, and the workshop in DIR (by default, here)"
    )
    doctor.add_argument("folder", metavar="DIR", type=Path, nargs="?", default=Path())
    doctor.add_argument(
        "--timeout",
        metavar="SECONDS",
        type=seconds,
        default=45,
        help="how long the checks may take (default: %(default)s)",
    )
    return parser.parse_args()


def main() -> int:
    arguments = _arguments()
    folder = arguments.folder.expanduser()
    # The terminal's encoding may lack the letters of a folder's name.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")

    from padwise._workshop.doctor import examine
    from padwise._workshop.folder import Problem
    from padwise._workshop.prepare import prepare

    try:
        if arguments.command == "doctor":
            return 0 if examine(folder, arguments.timeout) else 1
        prepare(folder)
        return 0
    except Problem as problem:
        print(f"padwise: {problem}.\n      Fix: {problem.fix}", file=sys.stderr)
    except OSError as error:
        print(f"padwise: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        print("\nStopped. Run the same command again to continue.", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
