"""Makes calls through LiteLLM's Router, for several configuration files at once.

It reads {"jobs": [{"file": path, "due": [seconds]}], "upstreams": {port: {"takes": seconds, "hangs": bool}}}
from stdin. It writes the version, and for each job how every call ended.
"""

import asyncio
import collections
import importlib.metadata
import json
import logging
import os
import random
import sys

sys.dont_write_bytecode = True
sys.path.append(os.path.dirname(__file__))
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
os.environ["LITELLM_MODE"] = "PRODUCTION"  # reads no .env file


def stay_on_loopback(event, arguments):
    if event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event == "socket.getaddrinfo":
        host = arguments[0]
    else:
        return
    if host != "127.0.0.1":
        raise PermissionError(f"{host} is not the mock")


sys.addaudithook(stay_on_loopback)

import httpx
import litellm
import yaml
from clock import Clock, Loop

litellm.telemetry = False
logging.disable(logging.CRITICAL)
random.seed(1)

plan, clock, sent = json.load(sys.stdin), Clock(), collections.Counter()
send = httpx.AsyncClient.send


async def send_in_virtual_time(client, request, **options):
    """The mock answers at once, and the time that the answer takes is spent here."""
    port = request.url.port
    upstream = plan["upstreams"][str(port)]
    if upstream["hangs"]:
        sent[port] += 1
        answer = asyncio.ensure_future(send(client, request, **options))
        counts = httpx.Request("GET", f"http://127.0.0.1:{port}/drover/counts")
        with clock.held():
            while (await send(client, counts)).json()["attempts"] < sent[port]:
                pass
        return await answer
    try:
        with clock.held():
            return await send(client, request, **options)
    finally:
        await asyncio.sleep(upstream["takes"])


httpx.AsyncClient.send = send_in_virtual_time


async def call(router, number, due):
    await asyncio.sleep(due)
    began, error = clock.now, ""
    try:
        await router.acompletion(
            model="chat",
            messages=[{"role": "user", "content": f"question {number}"}],
            extra_headers={"X-Drover-Call": str(number)},
        )
    except Exception as failure:
        error = type(failure).__name__
    return {"error": error, "seconds": clock.now - began}


async def run(job):
    with open(job["file"]) as file:
        config = yaml.safe_load(file)
    router = litellm.Router(model_list=config["model_list"], **config["router_settings"])
    return await asyncio.gather(*(call(router, number, due) for number, due in enumerate(job["due"])))


async def main():
    calls = await asyncio.gather(*map(run, plan["jobs"]))
    print(json.dumps({"version": importlib.metadata.version("litellm"), "calls": calls}), file=results, flush=True)


# LiteLLM prints advice after some errors.
results, sys.stdout = sys.stdout, sys.stderr
asyncio.run(main(), loop_factory=lambda: Loop(clock))
