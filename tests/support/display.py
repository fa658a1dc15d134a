"""Shows whatever a file holds, and keeps whatever is typed in another."""

import os
import select
import sys
import tty
from pathlib import Path

shown, typed, last = Path(sys.argv[1]), Path(sys.argv[2]).open("ab", 0), None  # noqa: SIM115
tty.setraw(0)
os.write(1, b"\x1b[?2004h")
while True:
    if (content := shown.read_bytes()) != last:
        sys.stdout.buffer.write(b"\x1b[H\x1b[2J" + content.replace(b"\n", b"\r\n"))
        sys.stdout.flush()
        last = content
    if select.select([0], [], [], 0.03)[0]:
        typed.write(os.read(0, 65536) or sys.exit())
