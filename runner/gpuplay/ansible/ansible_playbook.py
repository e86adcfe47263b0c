"""ansible-playbook, sparing the garbage collector the modules: that is a fifth of its start, and most of its end."""

from __future__ import annotations

import gc
import sys


def main() -> None:
    gc.disable()
    from ansible.cli import playbook

    gc.freeze()
    gc.enable()
    try:
        playbook.main(["ansible-playbook", *sys.argv[1:]])
    finally:
        gc.freeze()


if __name__ == "__main__":
    del sys.path[0]  # this folder, whose files are no top-level modules
    main()
