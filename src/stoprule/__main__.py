"""`hook` and `status --line` bypass the command-line parser, which is slow and exits 2 on a mistake."""

import sys


def main() -> None:
    if sys.platform == "win32":
        print("stoprule: Windows is not supported; install and run it inside WSL (`wsl --install`).", file=sys.stderr)
        sys.exit(sys.argv[1:2] != ["hook"])  # the hook fails open
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:
        del sys.argv[1]
        from stoprule.hook.main import main
        from stoprule.install import guard

        guard.write_if_missing()
    elif sys.argv[1:] == ["status", "--line"]:
        from stoprule.service.status import print_line

        return print_line()
    else:
        import atexit
        import gc

        # Imports make many objects and no garbage, and an exit needs no collection. This saves a tenth of `status`.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        from stoprule.cli.main import main
    main()


if __name__ == "__main__":
    main()
