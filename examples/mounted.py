"""Timbrel under /emotion in your own application:  uvicorn --app-dir examples mounted:app"""

from contextlib import asynccontextmanager

from fastapi import FastAPI

from timbrel.app.server import create_app

timbrel = create_app()  # reads the TIMBREL_* variables; or pass Settings(api_keys=[...])


@asynccontextmanager
async def lifespan(_):
    # FastAPI does not run a mounted application's start-up and shut-down.
    async with timbrel.router.lifespan_context(timbrel):
        yield


app = FastAPI(lifespan=lifespan)
app.mount("/emotion", timbrel)


@app.get("/")
def home():
    return {"console": "/emotion/"}
