"""`--signal-url`: where guests call back, and where this process listens for them."""

from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from setpoint.model.callbacks import check_signal_url
from setpoint.model.problems import InvalidInput, Problem

if TYPE_CHECKING:
    from setpoint.model.resource_type import TypeCatalog
    from setpoint.store.store import Store


@dataclass(frozen=True)
class Signals:
    url: str = ""
    address: tuple[str, int] | None = None

    def listening(self, store: "Store", catalog: "TypeCatalog") -> AbstractAsyncContextManager[None]:
        if self.address is None:
            return nullcontext()
        from setpoint.api.callbacks.app import Callbacks
        from setpoint.api.callbacks.listener import listening

        return listening(Callbacks(store, catalog, self.url), *self.address)


def read_signals(url: str | None, listen: str | None) -> Signals:
    if not url:
        if listen:
            raise InvalidInput("--signal-listen needs --signal-url.")
        return Signals()
    url = check_signal_url(url, "--signal-url")
    if listen == "off":
        return Signals(url)
    if not listen and url.startswith("https:"):
        advice = "Put a proxy in front of it, and give --signal-listen HOST:PORT."
        raise InvalidInput(Problem("The listener for signals does not serve https.", None, advice))
    try:
        parts = urlsplit(f"//{listen}" if listen else url)
        host, port = parts.hostname, parts.port or (None if listen else 80)
    except ValueError:
        host = port = None
    if not host or not port:
        raise InvalidInput("--signal-listen must be HOST:PORT, such as 0.0.0.0:8005, or off.")
    return Signals(url, (host, port))
