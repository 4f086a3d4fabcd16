"""An S3 server that serves a folder as its one bucket, and waits before each answer.

It can only list and read. Real test servers spend milliseconds of CPU on a request, so on a small
machine a benchmark would measure them instead of the client.
"""

import asyncio
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

BUCKET, PAGE_KEYS = "archive", 1000


def list_page(objects: dict[str, bytes], query: dict[str, list[str]]) -> bytes:
    first = int(query.get("continuation-token", ["0"])[0])
    keys = [key for key in objects if key.startswith(query.get("prefix", [""])[0])]
    items = "".join(
        f'<Contents><Key>{key}</Key><Size>{len(objects[key])}</Size><ETag>"1"</ETag>'
        "<LastModified>2026-01-01T00:00:00.000Z</LastModified></Contents>"
        for key in keys[first : first + PAGE_KEYS]
    )
    more = f"<NextContinuationToken>{first + PAGE_KEYS}</NextContinuationToken>"
    is_truncated = first + PAGE_KEYS < len(keys)
    return (
        f"<ListBucketResult><IsTruncated>{str(is_truncated).lower()}</IsTruncated>"
        f"{more if is_truncated else ''}{items}</ListBucketResult>"
    ).encode()


def answer(objects: dict[str, bytes], request: str) -> bytes:
    target = urlsplit(request.split()[1])
    key = target.path.removeprefix(f"/{BUCKET}").removeprefix("/")
    wanted = re.search(r"(?i)range: bytes=(\d+)-(\d+)", request)
    if not key:
        head, body = "200 OK", list_page(objects, parse_qs(target.query))
    elif key in objects and wanted:
        first = int(wanted[1])
        body = objects[key][first : int(wanted[2]) + 1]
        part = f"{first}-{first + len(body) - 1}/{len(objects[key])}"
        head = f'206 Partial Content\r\nETag: "1"\r\nContent-Range: bytes {part}'
    else:
        head, body = "404 Not Found", b"<Error><Code>NoSuchKey</Code></Error>"
    return f"HTTP/1.1 {head}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body


async def serve(listener: socket.socket, objects: dict[str, bytes], delay_seconds: float) -> None:
    async def talk(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                request = await reader.readuntil(b"\r\n\r\n")
                await asyncio.sleep(delay_seconds)
                writer.write(answer(objects, request.decode()))
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    await (await asyncio.start_server(talk, sock=listener)).serve_forever()


@contextmanager
def slow_bucket(folder: Path, delay_seconds: float) -> Iterator[list[str]]:
    """Gives the words before a command that point it at the server."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    objects = {str(path.relative_to(folder)): path.read_bytes() for path in files}
    with socket.create_server(("127.0.0.1", 0), backlog=256) as listener:
        server = get_context("fork").Process(
            target=lambda: asyncio.run(serve(listener, objects, delay_seconds))
        )
        server.start()
        try:
            yield [
                "env",
                f"AWS_ENDPOINT_URL_S3=http://127.0.0.1:{listener.getsockname()[1]}",
                "AWS_ACCESS_KEY_ID=bench",
                "AWS_SECRET_ACCESS_KEY=bench",
                "AWS_REGION=us-east-1",
                "NO_PROXY=127.0.0.1",
                "no_proxy=127.0.0.1",
            ]
        finally:
            server.terminate()
            server.join()
