"""Call a rate-limited service from an async class, at first too eagerly."""

import asyncio
import json
import threading
import time
from collections import Counter, deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import aiohttp
import pyarrow as pa
import ray
from sklearn.datasets import load_digits

# region Set-up: a local service that takes 0.1 s a call, and allows 100 calls a second
admitted, answers, lock = deque(), Counter(), threading.Lock()


class Service(BaseHTTPRequestHandler):
    def do_POST(self):
        pixels = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with lock:
            while admitted and admitted[0] < time.monotonic() - 1:
                admitted.popleft()
            status = 200 if len(admitted) < 100 else 429
            if status == 200:
                admitted.append(time.monotonic())
            answers[status] += 1
        time.sleep(0.1)
        self.send_response(status)
        self.send_header("Retry-After", "1")
        self.end_headers()
        self.wfile.write(str(sum(pixels)).encode() if status == 200 else b"slow down")

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 512


server = Server(("127.0.0.1", 0), Service)
threading.Thread(target=server.serve_forever, daemon=True).start()
URL = f"http://127.0.0.1:{server.server_port}"
pixels = load_digits().data[:240]
digits = ray.data.from_arrow(pa.table({"id": range(240), "pixels": list(pixels)}))
# endregion

# Step 1: As fast as it goes
print("Step 1: As fast as it goes")


async def post(session, pixels):
    async with session.post(URL, json=pixels.tolist()) as response:
        return response, await response.text()


class Eager:
    async def __call__(self, batch):
        async with aiohttp.ClientSession() as session:
            replies = await asyncio.gather(*(post(session, p) for p in batch["pixels"]))
        return {"id": batch["id"], "ink": [text for _, text in replies]}


pool = ray.data.ActorPoolStrategy(size=1)
rows = digits.map_batches(Eager, batch_size=60, compute=pool).take_all()
refused = sum(row["ink"] == "slow down" for row in rows)
print(f"{len(rows)} rows and no error, but {refused} hold the text 'slow down'")

# region Check, and let the service forget those calls
assert refused > 0, "the service refused nothing"
admitted.clear()
answers.clear()
# endregion

# Step 2: Paced, with retries
print("Step 2: Paced, with retries")


class Paced:
    def __init__(self, calls_a_second):
        self.gap_s, self.turn = 1 / calls_a_second, asyncio.Lock()

    async def ask(self, session, pixels):
        for _ in range(5):
            async with self.turn:  # one lock for all the batches in this actor
                await asyncio.sleep(self.gap_s)
            response, text = await post(session, pixels)
            if response.status != 429:
                response.raise_for_status()
                return float(text)
            await asyncio.sleep(float(response.headers["Retry-After"]))
        raise RuntimeError("the service refused five times")

    async def __call__(self, batch):
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(30)) as session:
            calls = (self.ask(session, pixels) for pixels in batch["pixels"])
            return {"id": batch["id"], "ink": await asyncio.gather(*calls)}


actors = 1
rows = digits.map_batches(
    Paced,
    fn_constructor_args=[90 / actors],  # each actor gets its share of the limit
    batch_size=60,
    compute=ray.data.ActorPoolStrategy(size=actors),
).take_all()
print(f"{len(rows)} rows, {answers[200]} calls answered and {answers[429]} refused")

# region Check, and stop the service
server.shutdown()
server.server_close()
found = {row["id"]: row["ink"] for row in rows}
assert found == dict(enumerate(pixels.sum(1))), "a row has a wrong answer, or none"
assert answers[429] < refused, f"pacing did not help: {answers[429]} refusals"
# endregion
