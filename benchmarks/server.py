"""A local endpoint and chat server, in a process of its own."""

import asyncio
import json
import random
import time
from contextlib import contextmanager, suppress
from multiprocessing import get_context

from benchmarks.instant import get_label

FLIP_PERIOD = 50


def _create_response(request):
    if "messages" in request:
        label = get_label(request["messages"][-1]["content"], FLIP_PERIOD)
        return {"choices": [{"message": {"content": label}}]}
    return {"label": get_label(request["text"], FLIP_PERIOD)}


async def _serve(line, latency, failure_rate):
    arrivals, rng = [], random.Random(0)

    async def handle_connection(reader, writer):
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).lower()
                arrivals.append(time.monotonic())
                length = int(head.partition(b"content-length:")[2].split()[0])
                request = json.loads(await reader.readexactly(length))
                await asyncio.sleep(latency)
                status = rng.choice((500, 503, None)) if rng.random() < failure_rate else 200
                if status is None:
                    break
                body = json.dumps(_create_response(request))
                writer.write(
                    f"HTTP/1.1 {status} \r\ncontent-length: {len(body)}\r\n\r\n{body}".encode()
                )
        writer.close()

    server = await asyncio.start_server(handle_connection, "127.0.0.1", 0, backlog=256)
    line.send(server.sockets[0].getsockname()[1])
    await asyncio.to_thread(line.recv)
    line.send(arrivals)


def _run_server(line, latency, failure_rate):
    asyncio.run(_serve(line, latency, failure_rate))


@contextmanager
def serve_endpoint(failure_rate=0.0, latency=0.1):
    """Yield the URL, and a list that receives the requests' arrival times on exit."""
    context = get_context("spawn")
    line, other = context.Pipe()
    process = context.Process(target=_run_server, args=(other, latency, failure_rate), daemon=True)
    process.start()
    arrivals = []
    yield f"http://127.0.0.1:{line.recv()}", arrivals
    line.send("stop")
    arrivals += line.recv()
    process.join()
