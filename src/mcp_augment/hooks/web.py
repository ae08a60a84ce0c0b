"""`type: http` hooks, and the POST that model hooks share."""

import re
import ssl
import time
import urllib.error
import urllib.request
from collections.abc import Mapping
from http.client import HTTPException
from urllib.parse import SplitResult, urlsplit

from mcp_augment.config.policy import Hook
from mcp_augment.core import AugmentError, Project
from mcp_augment.hooks.reply import HookReply, read_reply

_MAX_BODY_BYTES = 24_000_000


class PostError(AugmentError):
    """A request that got no good answer."""


def post(url: str, body: bytes, headers: Mapping[str, str], deadline: float, env: Mapping[str, str]) -> str:
    """The body of a 2xx answer. Redirects are not followed, since the headers may hold a key. Raises PostError."""
    opener = urllib.request.OpenerDirector()
    answer = bytearray()
    try:
        for part in _handlers(urlsplit(url), env):
            opener.add_handler(part)
        request = urllib.request.Request(url, body, {"Content-Type": "application/json", **headers})
        with opener.open(request, timeout=max(deadline - time.monotonic(), 0.001)) as response:
            if not 200 <= response.status < 300:
                raise PostError(f"got HTTP status {response.status}")
            while chunk := response.read1(1 << 16):
                answer += chunk
                if len(answer) > _MAX_BODY_BYTES:
                    raise PostError(f"got an answer of more than {_MAX_BODY_BYTES:,} bytes")
                if time.monotonic() > deadline:
                    raise TimeoutError
    except (OSError, HTTPException) as error:
        cause = error.reason if isinstance(error, urllib.error.URLError) else error
        raise PostError("timed out" if isinstance(cause, TimeoutError) else f"could not be reached: {cause}") from error
    except ValueError as error:
        # The error's own text would quote the header, and so the key.
        raise PostError("has a url or a header that is not valid") from error
    return answer.decode("utf-8", "replace")


def _handlers(url: SplitResult, env: Mapping[str, str]) -> list[urllib.request.BaseHandler]:
    """The proxy and the certificates are those that the client's environment names, and not this process's."""
    proxies = {name: env.get(f"{name}_proxy") or env.get(f"{name.upper()}_PROXY") for name in (url.scheme, "no")}
    exempt = {"no": f"localhost,127.0.0.1,::1,{proxies['no'] or ''}" if proxies["no"] != "*" else "*"}
    is_direct = urllib.request.proxy_bypass_environment(url.hostname or "", exempt)  # type: ignore[attr-defined]
    proxy = urllib.request.ProxyHandler({} if is_direct or not (via := proxies[url.scheme]) else {url.scheme: via})
    if url.scheme != "https":
        return [proxy, urllib.request.HTTPHandler()]
    trusted = ssl.create_default_context(cafile=env.get("SSL_CERT_FILE"), capath=env.get("SSL_CERT_DIR"))
    return [proxy, urllib.request.HTTPHandler(), urllib.request.HTTPSHandler(context=trusted)]


def run_http(handler: Hook, stdin: bytes, project: Project) -> HookReply:
    spec = handler.spec
    env = {**project.env, **handler.env}
    allowed = {name: env.get(name, "") for name in spec.allowed_env_vars}
    headers = {
        name: re.sub(r"\$\{(\w+)\}|\$(\w+)", lambda match: allowed.get(match[1] or match[2], ""), value).strip()
        for name, value in spec.headers.items()
    }
    try:
        body = post(spec.url, stdin.rstrip(b"\n"), headers, time.monotonic() + spec.timeout, project.env).strip()
    except PostError as error:
        return HookReply(str(error))
    if body and not body.startswith("{"):
        return HookReply("answered with something other than a JSON object")
    reply = read_reply(handler.event, 0, body, "")
    if reply.decision == "deny":
        # `{"decision": "deny"}` is how the original mcp-augment's HTTP hooks refuse.
        reply.problems = [problem for problem in reply.problems if not problem.startswith("decision ")]
    return reply
