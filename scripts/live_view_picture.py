"""Writes the README's picture of the live view: `python -m scripts.live_view_picture`.

It runs the real `up` in a pseudo-terminal, against a sandbox whose servers and volumes take a few seconds,
and exports one frame of its output through rich.
"""

import contextlib
import os
import pty
import re
import shlex
import subprocess
import sys
import tempfile
from io import StringIO
from pathlib import Path

from rich.console import CONSOLE_SVG_FORMAT, Console
from rich.text import Text

from setpoint.sandbox.server import Delays, Sandbox

ROOT = Path(__file__).resolve().parents[1]
PICTURE = ROOT / "docs/live-view.svg"
COMMAND = "setpoint up web -t examples/web.yaml --yes"
COLUMNS, LINES = 80, 15
DELAYS = Delays(of={"server.create": 4, "volume.create": 1.5})
ERASE_LINE = "\x1b[2K"
"""rich erases each line of a frame before it draws the next frame."""


def terminal_output():
    """All that the command writes to a terminal."""
    with tempfile.TemporaryDirectory() as folder, Sandbox(delays=DELAYS).in_thread() as sandbox:
        environ = sandbox.environ() | {
            "HOME": folder,
            "PYTHONPATH": str(ROOT / "src"),
            "TERM": "xterm-256color",
            "COLUMNS": str(COLUMNS),
            "LINES": str(LINES),
        }
        program, *arguments = shlex.split(COMMAND)
        screen, terminal = pty.openpty()
        command = [Path(sys.executable).with_name(program), *arguments]
        output = b""
        with subprocess.Popen(command, cwd=ROOT, env=environ, stdout=terminal) as process:
            os.close(terminal)
            with contextlib.suppress(OSError):  # Linux reports the end of a terminal's output as an error.
                while chunk := os.read(screen, 65536):
                    output += chunk
        os.close(screen)
    if process.returncode:
        sys.exit(f"`{COMMAND}` failed:\n{output.decode()}")
    return output.decode()


def middle_frame(output):
    """The last frame that waits for a volume. The servers are still booting then."""
    frames = [Text.from_ansi(each.replace("\r", "")) for each in output.split(ERASE_LINE)[1:]]
    return [frame for frame in frames if re.search(r"waiting +\S+/volume ", frame.plain)][-1]


def as_svg(frame):
    console = Console(file=StringIO(), record=True, width=COLUMNS, highlight=False)
    console.print(Text(f"$ {COMMAND}", "bold"), frame, sep="\n")
    # rich's own format loads a font from the network, and names rich's site in a comment.
    self_contained = re.sub(r"@font-face \{\{.*?\}\}|<!--.*?-->", "", CONSOLE_SVG_FORMAT, flags=re.S)
    return console.export_svg(title="", code_format=self_contained, unique_id="live-view")


if __name__ == "__main__":
    PICTURE.write_text(as_svg(middle_frame(terminal_output())))
