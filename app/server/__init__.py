"""The HTTP and WebSocket service. `create_app()` gives it as a FastAPI application."""

from typing import TYPE_CHECKING, Any

from .settings import Settings

if TYPE_CHECKING:
    from .application import create_app

__all__ = ["Settings", "create_app"]


def __getattr__(name: str) -> Any:
    # Late, so that the supervisor stays small and adapters can import from this package.
    if name == "create_app":
        from .application import create_app

        return create_app
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
