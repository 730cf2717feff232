"""Prints the tables of docs/performance.md. Name some to print only those."""

import sys

from calibration import calibration
from cluster import cluster
from growth import projects, suites
from history import history
from languages import languages
from original import original
from python import numpy, set_up
from scaling import scaling
from speed import compute, runner
from timing import false_alarms, timing

TABLES = (
    original,
    runner,
    set_up,
    numpy,
    compute,
    languages,
    scaling,
    suites,
    projects,
    false_alarms,
    timing,
    calibration,
    history,
    cluster,
)
SECTIONS = {section.__name__: section for section in TABLES}

for name in sys.argv[1:] or SECTIONS:
    if name not in SECTIONS:
        sys.exit(f"no table `{name}`: there are {', '.join(SECTIONS)}")
    SECTIONS[name]()
