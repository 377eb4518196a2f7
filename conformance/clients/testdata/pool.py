"""Reads jobs as JSON on stdin, makes their calls with urllib3's defaults, and prints what each came to."""

import json
import sys
import time

import urllib3

delays = []
real_sleep = urllib3.Retry.sleep


def note_wait(seconds):
    delays[-1] += round(seconds * 1e9)


def between_attempts(retry, response=None):
    delays.append(0)
    real_sleep(retry, response)


# The waits are noted and skipped, so that no test depends on the machine's speed.
time.sleep = note_wait
urllib3.Retry.sleep = between_attempts


def call(pool, job, number):
    delays.clear()
    question = {"model": "gpt-4.1", "stream": job["stream"], "messages": [{"role": "user", "content": f"question {number}"}]}
    try:
        status = pool.request("POST", job["url"] + "/v1/chat/completions", body=json.dumps(question)).status
        error = "" if status == 200 else str(status)
    except urllib3.exceptions.HTTPError as failure:
        error = type(failure).__name__
    return {"error": error, "delays": list(delays)}


def run(job):
    with urllib3.PoolManager() as pool:
        return [call(pool, job, number) for number in range(job["calls"])]


json.dump([run(job) for job in json.load(sys.stdin)], sys.stdout)
