"""`python -m timbrel.app` is the `timbrel` command."""

from .cli import main

if __name__ == "__main__":
    main(prog_name="timbrel")
