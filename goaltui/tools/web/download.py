"""Downloads one URL. The list of allowed hosts is checked again at every redirect."""

import asyncio
from contextlib import aclosing, suppress

import httpx2
from msgspec import Struct

from goaltui import __version__
from goaltui.sandbox.network.hosts import AllowedHosts, HostRefused
from goaltui.util.certificates import certificate_fix
from goaltui.util.errors import ToolError
from goaltui.util.text import one_line

PAGE_BYTES = 2 * 2**20
REDIRECTS = 10
SECONDS = 60.0  # for the whole download
CONNECT_SECONDS = 10.0  # for each address of a host

_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_HEADERS = {
    "User-Agent": f"goaltui/{__version__}",
    "Accept": "text/markdown, text/html;q=0.9, */*;q=0.8",
    "Accept-Encoding": "gzip",
}
_TIMEOUT = httpx2.Timeout(None, connect=CONNECT_SECONDS).as_dict()


class Page(Struct, frozen=True):
    url: httpx2.URL  # after redirects
    media_type: str
    charset: str | None
    data: bytes
    is_cut: bool

    @property
    def address(self) -> str:
        return one_line(str(self.url), 500)

    @property
    def is_image(self) -> bool:
        return self.media_type in _IMAGES


async def download(address: str, hosts: AllowedHosts) -> Page:
    """Raises `ToolError` for every failure."""
    try:
        async with asyncio.timeout(SECONDS):
            url = httpx2.URL(address if "://" in address else f"https://{address}")
            for _ in range(REDIRECTS + 1):
                answer = await _get(url, hosts)
                if isinstance(answer, Page):
                    return answer
                url = answer
        cause = f"it redirects more than {REDIRECTS} times."
    except TimeoutError:
        cause = f"it took more than {SECONDS:g} seconds."
    except (HostRefused, OSError, ValueError, httpx2.InvalidURL, httpx2.HTTPError) as error:
        cause = f"{str(error) or type(error).__name__} {certificate_fix(error)}".strip()
    raise ToolError(f"{one_line(address, 200)} was not fetched: {cause}")


async def _get(url: httpx2.URL, hosts: AllowedHosts) -> Page | httpx2.URL:
    """Returns the page, or the place that it redirects to."""
    if url.scheme not in ("http", "https") or not url.host:
        raise ValueError(f"{one_line(str(url), 200)} is not an http or https URL.")
    host = url.raw_host.decode()
    route = await hosts.route(host, url.port or (443 if url.scheme == "https" else 80), url.scheme)
    # The checked addresses are used, because a second DNS answer could be a private address.
    *first_choices, last_choice = (host,) if route.upstream else route.addresses
    transport = await asyncio.to_thread(httpx2.AsyncHTTPTransport, proxy=route.upstream)
    async with transport:
        for address in first_choices:
            with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
                return await _request(transport, url, address)
        return await _request(transport, url, last_choice)


async def _request(
    transport: httpx2.AsyncHTTPTransport, url: httpx2.URL, address: str
) -> Page | httpx2.URL:
    request = httpx2.Request(
        "GET",
        url.copy_with(host=address),
        headers=_HEADERS | {"Host": url.netloc.decode()},
        extensions={"sni_hostname": url.raw_host.decode(), "timeout": _TIMEOUT},
    )
    async with aclosing(await transport.handle_async_request(request)) as response:
        if response.has_redirect_location:
            return url.join(response.headers["location"])
        if not response.is_success:
            status = response.status_code
            raise ValueError(
                f"the server answered {status} {httpx2.codes.get_reason_phrase(status)}."
            )
        data = bytearray()
        async for chunk in response.aiter_bytes():
            data += chunk
            if len(data) > PAGE_BYTES:
                break
    is_cut = len(data) > PAGE_BYTES
    media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    page = Page(url, media_type, response.charset_encoding, bytes(data[:PAGE_BYTES]), is_cut)
    if is_cut and page.is_image:
        raise ValueError(f"the image is over the limit of {PAGE_BYTES // 2**20} MB.")
    return page
