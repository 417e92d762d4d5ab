"""The viewer's own benchmark, which needs no window."""

from .harness import Bench, with_build_tools


def section(_: Bench) -> None:
    print(
        with_build_tools("cargo bench --locked --workspace --exclude fusescope-python --bench frames").strip(),
        end="\n\n",
    )
