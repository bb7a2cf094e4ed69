"""The editor's routes."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles

from facialgan.editor.guard import UPLOADS, guard, refusal
from facialgan.editor.shelf import Gone
from facialgan.editor.studio import Download, State, Studio, View
from facialgan.errors import InputError
from facialgan.login import Login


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
    app.add_exception_handler(InputError, lambda _, error: refusal(400, str(error)))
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
    async def upload(request: Request, name: str = "photo", aligned: bool = False, face: int = 1) -> dict[str, Any]:
        async with receiving:
            return await run(studio.open, await request.body(), name, aligned, face)

    @app.post(UPLOADS + "/{token}/mask")
    async def upload_mask(request: Request, token: str) -> dict[str, str]:
        async with receiving:
            return await run(studio.read_mask, token, await request.body())

    @app.delete(UPLOADS + "/{token}", status_code=204)
    async def forget(token: str) -> None:
        await run(studio.shelf.drop, token)

    @app.post("/api/preview/{view}")
    async def preview(view: View, state: State) -> dict[str, str]:
        return await run(studio.preview, state, view)

    @app.post("/api/download/{what}")
    async def download(what: Download, state: State) -> Response:
        return Response(await run(studio.download, state, what), media_type="image/png")

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app
