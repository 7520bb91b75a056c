"""A shortcut on the desktop that starts the app."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from platformdirs import user_desktop_path

from closecall.core.errors import OutputError
from closecall.workspace.folder import Workspace, write_file

# The paths come in variables, so that none of their letters is read as code.
_POWERSHELL = (
    "$link = (New-Object -ComObject WScript.Shell).CreateShortcut($env:CLOSECALL_LINK); "
    "$link.TargetPath = $env:CLOSECALL_TARGET; $link.Arguments = $env:CLOSECALL_ARGUMENTS; $link.Save()"
)


def _quote_for_desktop(word: str) -> str:
    """Follow the Desktop Entry Specification, which unescapes twice."""
    return '"{}"'.format(re.sub(r'(["`$\\])', r"\\\1", word).replace("\\", "\\\\").replace("%", "%%"))


def make_shortcut(space: Workspace) -> Path:
    command = [sys.executable, "-P", "-X", "utf8", "-m", "closecall", "app", "--home", str(space.home)]
    path = user_desktop_path() / f"closecall.{ {'win32': 'lnk', 'darwin': 'command'}.get(sys.platform, 'desktop') }"
    if path.suffix == ".lnk":
        values = {"LINK": str(path), "TARGET": command[0], "ARGUMENTS": subprocess.list2cmdline(command[1:])}
        environment = os.environ | {f"CLOSECALL_{name}": value for name, value in values.items()}
        if subprocess.run(["powershell", "-NoProfile", "-Command", _POWERSHELL], env=environment).returncode:
            raise OutputError(f"Windows would not make {path}. Make a shortcut to closecall.cmd by hand.")
        return path
    entry = ["[Desktop Entry]", "Type=Application", "Name=closecall", "Terminal=true"]
    entry.append(f"Exec={' '.join(map(_quote_for_desktop, command))}")
    lines = ["#!/bin/sh", f"exec {shlex.join(command)}"] if path.suffix == ".command" else entry
    write_file(path, "".join(f"{line}\n" for line in lines).encode())
    path.chmod(0o755)
    return path
