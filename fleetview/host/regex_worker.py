"""A program that tries regular expressions for `regex_timer.py`, and is killed by the kernel if one takes too long.

It imports nothing of fleetview's, so that it starts in a few milliseconds. It ends when its input does.
"""

import marshal
import re
import signal
import sys
import time


def run(regex: re.Pattern[str], operation: str, text: str) -> None:
    if operation == "match_each_row":
        for line_break in re.finditer("\n", text):
            regex.match(text, line_break.start())
    else:
        getattr(regex, operation)(text)


def main() -> None:
    # This timer counts only the processor time of this process, and its signal's default action is to end it.
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGPROF])
    while True:
        try:
            request = marshal.load(sys.stdin.buffer)
        except EOFError:
            return
        source, flags, operation, text, seconds = request
        regex = re.compile(source, flags)
        started = time.thread_time()
        signal.setitimer(signal.ITIMER_PROF, seconds)
        run(regex, operation, text)
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(time.thread_time() - started, flush=True)


if __name__ == "__main__":
    main()
