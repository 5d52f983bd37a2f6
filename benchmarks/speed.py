"""Times each job beside its peers, checks that the answers agree, and prints the table of docs/performance.md.

    python benchmarks/speed.py [JOB ...]

A JOB is the name of a function in one of the files *_jobs.py.
"""

import compileall
import sys
from pathlib import Path

import contrast_jobs
import cubature_jobs
import exact_jobs
import leave_one_out_jobs
import quadrature_jobs
import sampling_jobs
import structured_jobs
from measure import HEADER

import bayes_lecture as bl

if __name__ == "__main__":
    modules = (
        exact_jobs,
        contrast_jobs,
        quadrature_jobs,
        cubature_jobs,
        structured_jobs,
        leave_one_out_jobs,
        sampling_jobs,
    )
    jobs = {job.__name__: job for module in modules for job in module.JOBS}
    if unknown := set(sys.argv[1:]) - jobs.keys():
        sys.exit(f"There is no job {min(unknown)}. The jobs are: {', '.join(jobs)}")
    # An installed package has its bytecode, as the peers do. An editable one may not.
    compileall.compile_dir(Path(bl.__file__).parent, quiet=1)
    print(HEADER)
    for name in sys.argv[1:] or jobs:
        for row in jobs[name]():
            print(row, flush=True)
