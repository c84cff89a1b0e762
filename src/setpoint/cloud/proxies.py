"""Which forward proxy a request goes through."""

from requests.utils import get_environ_proxies, select_proxy


def proxy_for(url: str) -> str | None:
    """The proxy that `http_proxy`, `https_proxy`, `all_proxy` and `no_proxy` give for this URL.

    The rules are those of requests, which sends the logins. aiohttp's own know no networks in `no_proxy`,
    and come with passwords from `~/.netrc`.
    """
    proxy = select_proxy(url, get_environ_proxies(url))
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy or None
