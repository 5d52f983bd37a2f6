"""Times each job beside its peers, checks that the answers agree, and prints the table of docs/performance.md.

    python benchmarks/speed.py [JOB ...]

A JOB is the name of a function in exact_jobs.py or sampling_jobs.py.
"""

import sys

import exact_jobs
import sampling_jobs
from measure import HEADER

if __name__ == "__main__":
    jobs = {job.__name__: job for job in (*exact_jobs.JOBS, *sampling_jobs.JOBS)}
    if unknown := set(sys.argv[1:]) - jobs.keys():
        sys.exit(f"There is no job {min(unknown)}. The jobs are: {', '.join(jobs)}")
    print(HEADER)
    for name in sys.argv[1:] or jobs:
        for row in jobs[name]():
            print(row, flush=True)
