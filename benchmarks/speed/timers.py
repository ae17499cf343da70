"""CPU time of a new process or of a Python call."""

import json
import subprocess
import sys
import time
from functools import reduce

import wordflip

UNIT_REPEAT_COUNT = 3
# A child's peak memory starts at its parent's, so a small process stands between.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print([round(used.ru_utime + used.ru_stime, 2), used.ru_maxrss // 1024])
"""


def time_python(*arguments):
    """Return the CPU seconds and the peak megabytes of a new interpreter."""
    command = [sys.executable, "-c", LAUNCHER, sys.executable, *map(str, arguments)]
    return json.loads(subprocess.check_output(command))


def time_unit(victim_path):
    """Return the median seconds of a Python start that loads the victim."""
    script = "import joblib, sys; joblib.load(sys.argv[1])"
    times = sorted(time_python("-c", script, victim_path)[0] for _ in range(UNIT_REPEAT_COUNT))
    return times[UNIT_REPEAT_COUNT // 2]


def time_command(name, arguments, options):
    flags = (f"--{key.replace('_', '-')}={value}" for key, value in options.items())
    return time_python("-m", "wordflip", *name.split(), *flags, "--", *arguments)


def time_function(name, arguments, options):
    function = reduce(getattr, name.split(), wordflip)
    start = time.process_time()
    function(*arguments, **options)
    return round(time.process_time() - start, 2)
