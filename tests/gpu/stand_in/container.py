"""Stands in for `docker exec` and `srun`, in how they treat a command's input and output."""

import os
import pty
import subprocess
import sys
from itertools import takewhile


def main(tool, *arguments):
    arguments = arguments[tool == "docker" :]
    flags = list(takewhile(lambda word: word.startswith("-"), arguments))
    command = list(arguments[len(flags) :])
    if tool == "docker" and (name := command.pop(0)) != "rocm":
        sys.exit(f"Error response from daemon: No such container: {name}")
    if "-it" in flags:
        sys.exit("the input device is not a TTY")
    if "-t" in flags or "--pty" in flags:
        sys.exit(os.waitstatus_to_exitcode(pty.spawn(command)))
    if tool == "docker":
        sys.exit(subprocess.call(command, stdin=None if "-i" in flags else subprocess.DEVNULL))
    print("srun: job 7 queued and waiting for resources", file=sys.stderr)
    tasks = [subprocess.Popen(command, stdin=subprocess.PIPE) for _ in range(1 + ("-n2" in flags))]
    for line in sys.stdin.buffer:
        for task in tasks:
            task.stdin.write(line)
            task.stdin.flush()
    for task in tasks:
        task.communicate()


if __name__ == "__main__":
    main(*sys.argv[1:])
