"""Stands in for `python -m ziglang` under Wine 8, which lacks the file locks that Zig needs.

It hands the command to Linux's build of Zig, which the Python in $LINUX_PYTHON has.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def for_linux(word):
    return str(word).replace("Z:\\", "/").replace("\\", "/")


with tempfile.TemporaryDirectory(dir=".") as name:
    folder = Path(name).absolute()
    command = [os.environ["LINUX_PYTHON"], "-m", "ziglang", *map(for_linux, sys.argv[1:])]
    lines = [
        f"cd {shlex.quote(for_linux(Path.cwd()))}",
        f"{shlex.join(command)} >{folder.name}/log 2>&1",
        f"echo $? >{folder.name}/code && mv {folder.name}/code {folder.name}/done",
    ]
    (folder / "run").write_bytes("\n".join(lines).encode())
    # Wine cannot wait for a Linux process.
    subprocess.run(["start.exe", "/unix", "/bin/sh", for_linux(folder / "run")], check=True)
    while not (folder / "done").exists():
        time.sleep(0.1)
    print((folder / "log").read_text(), file=sys.stderr)
    code = int((folder / "done").read_text())
sys.exit(code)
