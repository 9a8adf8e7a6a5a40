"""Feed a Foretide stream from NATS JetStream, and lose no row. Each message is one row, as a JSON object.

    pip install nats-py
    python from_nats.py nats://127.0.0.1:4222 readings http://127.0.0.1:8080/v1/streams/load

A message is acknowledged only once Foretide has its row on disk. After a crash it comes again, which changes nothing.
"""

import asyncio
import os
import sys
import time
from http import HTTPStatus
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import nats

BATCH = 500
# These say that the rows themselves are wrong, so sending them again cannot help.
REFUSALS = {HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE}


def post(stream: str, rows: list[bytes]) -> str | None:
    """Sends rows until they are stored. Returns the reason if they are refused."""
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {os.environ.get('FORETIDE_TOKEN', '')}"}
    while True:
        try:
            with urlopen(Request(f"{stream}/observations", b"[" + b",".join(rows) + b"]", headers), timeout=300):
                return None
        except (OSError, HTTPException) as error:
            if isinstance(error, HTTPError) and error.code in REFUSALS:
                return error.read().decode()
            print(f"trying again: {error}", file=sys.stderr)
            time.sleep(1)


async def feed(server: str, subject: str, stream: str) -> None:
    jetstream = (await nats.connect(server)).jetstream()
    subscription = await jetstream.pull_subscribe(subject, durable="foretide")
    while True:
        try:
            messages = await subscription.fetch(BATCH)
        except TimeoutError:
            continue
        # One bad row refuses its batch, so then each goes alone. Those that are refused are kept for a person to see.
        is_refused = await asyncio.to_thread(post, stream, [message.data for message in messages])
        for message in messages:
            if is_refused and (reason := await asyncio.to_thread(post, stream, [message.data])):
                await jetstream.publish(f"{subject}.refused", message.data, headers={"Reason": reason.strip()})
            await message.ack()


if __name__ == "__main__":
    asyncio.run(feed(*sys.argv[1:]))
