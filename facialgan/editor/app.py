"""The editor's routes."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles

from facialgan.editing.locate import IF_ALIGNED
from facialgan.editor.guard import UPLOADS, guard, refusal
from facialgan.editor.shelf import Gone
from facialgan.editor.state import Preview, Work
from facialgan.editor.studio import Studio
from facialgan.errors import InputError
from facialgan.login import Login

# Advice for the command line, and what stands for it in the page.
REWORDED = {
    IF_ALIGNED: "A drawn face or an aligned crop needs no detection: say that it is one under Files, and add it again.",
    "`facialgan segment` makes one.": "Save mask, under Paint, makes one.",
}


def create_app(studio: Studio, secret: str) -> FastAPI:
    # One thread does all the work: torch uses every core for it, and keeps its compiled kernels per thread.
    worker = ThreadPoolExecutor(1)
    receiving = asyncio.Semaphore(2)  # bounds the uploads that wait in memory

    async def run(work: Callable[..., Any], *arguments: object) -> Any:
        return await asyncio.get_running_loop().run_in_executor(worker, work, *arguments)

    async def sweep() -> None:
        while True:
            await asyncio.sleep(60)
            await run(studio.shelf.drop_idle)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        sweeper = asyncio.create_task(sweep())
        yield
        sweeper.cancel()
        worker.shutdown(cancel_futures=True)

    app = FastAPI(lifespan=lifespan, openapi_url=None)
    app.add_middleware(Login, token=secret)
    app.middleware("http")(guard)
    app.add_exception_handler(InputError, lambda _, error: refusal(400, _for_the_page(str(error))))
    app.add_exception_handler(Gone, lambda _, error: refusal(410, str(error)))
    app.add_exception_handler(RequestValidationError, lambda *_: refusal(400, "The request is malformed."))

    @app.get("/api/model")
    async def model() -> dict[str, Any]:
        return studio.describe()

    @app.post("/api/sample")
    async def sample() -> dict[str, Any]:
        return await run(studio.open_sample)

    # Files come as the bare body of a request. A multipart parser would spool them to disk.
    @app.post(UPLOADS)
    async def upload(request: Request, name: str = "photo", aligned: bool = False) -> dict[str, Any]:
        async with receiving:
            return await run(studio.open, await request.body(), name, aligned)

    @app.post(UPLOADS + "/{key}/mask")
    async def upload_mask(request: Request, key: str, name: str = "The mask") -> dict[str, Any]:
        async with receiving:
            return await run(studio.read_mask, key, await request.body(), name)

    @app.get(UPLOADS + "/{key}/faces/{number}")
    async def face(key: str, number: int) -> dict[str, Any]:
        return await run(studio.describe_face, key, number)

    @app.delete(UPLOADS + "/{key}", status_code=204)
    async def forget(key: str) -> None:
        await run(studio.shelf.drop, key)

    @app.post("/api/preview")
    async def preview(asked: Preview) -> dict[str, Any]:
        return await run(studio.preview, asked)

    @app.post("/api/edited")
    async def edited(work: Work) -> Response:
        return Response(await run(studio.edited, work), media_type="image/png")

    @app.post("/api/masks/{number}")
    async def mask(work: Work, number: int) -> Response:
        name, content = await run(studio.mask, work, number)
        return Response(content, headers={"File-Name": quote(name)}, media_type="image/png")

    @app.post("/api/replay")
    async def replay(work: Work) -> dict[str, Any]:
        return await run(studio.replay, work)

    @app.post("/api/replay/{name}")
    async def replay_file(work: Work, name: str) -> Response:
        return Response(await run(studio.replay_file, work, name), media_type="image/png")

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


def _for_the_page(message: str) -> str:
    for advice, reworded in REWORDED.items():
        message = message.replace(advice, reworded)
    return message
