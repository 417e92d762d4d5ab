"""The `fusescope` command."""

import signal
import sys

from . import _native


def main() -> int:
    # Python would act on an interrupt only after the command has ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["fusescope", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
