"""The formats of well-known tokens. Keys that are meant to be public, such as Stripe's `pk_`, are not among them."""

import re
from bisect import bisect_right
from collections.abc import Iterator

_SHORTEST = 20
_TOKEN_BYTES = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.~+/=:"
_CLASSES = b"".join(b"t" if byte in _TOKEN_BYTES else b" " for byte in range(256))
_ALNUM, _HEX, _URL64, _BASE64 = "[A-Za-z0-9]", "[0-9a-f]", r"[\w-]", "[A-Za-z0-9+/]"
_UUID = f"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}"
# After a prefix that could also start an identifier, this asks for a digit, a capital and a small letter.
_MIXED = r"(?=[\w-]{0,80}?\d)(?=[\w-]{0,80}?[A-Z])(?=[\w-]{0,80}?[a-z])"
# Each vendor's prefixes, and what follows one.
_PREFIXED = (
    ("1Password", "ops_eyJ", r"[\w+/=-]{100,}"),
    ("1Password", "A3-", r"[A-Z\d]{6}-[A-Z\d]{6}-?[A-Z\d]{5}(?:-[A-Z\d]{5}){3}\b"),
    ("Adobe", "p8e-", rf"{_MIXED}{_URL64}{{32}}\b"),
    ("age", "AGE-SECRET-KEY-1", r"[A-Z\d]{58}"),
    ("Airtable", "pat", rf"{_ALNUM}{{14}}\.{_HEX}{{64}}"),
    ("Alibaba Cloud", "LTAI", rf"{_ALNUM}{{16,20}}\b"),
    ("Anthropic", "sk-ant-", rf"[a-z]+\d\d-{_URL64}{{30,}}"),
    ("Apify", "apify_api_", f"{_ALNUM}{{30,}}"),
    ("Artifactory", "AKCp cmVmdGtu", rf"{_ALNUM}{{56,70}}\b"),
    ("Atlassian", "ATATT3 ATCTT3", r"[\w=-]{100,}"),
    ("AWS", "AKIA ASIA ABIA ACCA", r"[A-Z0-9]{16}\b"),
    ("AWS Bedrock", "ABSKQmVkcm9ja bedrock-api-key-", f"{_BASE64}{{80,}}=*"),
    ("Bitbucket", "ATBB", rf"{_ALNUM}{{32}}\b"),
    ("Brevo", "xkeysib- xsmtpsib-", f"{_HEX}{{64}}-{_ALNUM}{{16}}"),
    ("Buildkite", "bkua_ bkct_", f"{_ALNUM}{{40,}}"),
    ("CircleCI", "CCIPAT_ CCIPRJ_", f"{_ALNUM}{{20,24}}_{_HEX}{{40}}"),
    ("Clojars", "CLOJARS_", f"{_ALNUM}{{60}}"),
    ("Cloudflare", "v1.0-", f"{_HEX}{{24}}-{_HEX}{{146}}"),
    ("Contentful", "CFPAT-", f"{_URL64}{{40,}}"),
    ("Databricks", "dapi", rf"{_HEX}{{32}}(?:-\d)?\b"),
    ("Defined Networking", "dnkey-", f"{_ALNUM}{{26}}-{_ALNUM}{{52}}"),
    ("Deno", "ddp_ ddo_", f"{_ALNUM}{{36,}}"),
    ("DigitalOcean", "dop_v1_ doo_v1_ dor_v1_", f"{_ALNUM}{{30,}}"),
    ("Docker", "dckr_pat_ dckr_oat_", f"{_URL64}{{24,}}"),
    ("Doppler", "dp.pt. dp.st. dp.ct. dp.sa. dp.scim. dp.audit.", rf"(?:[\w-]{{1,40}}\.)?{_ALNUM}{{40,}}"),
    ("Dropbox", "sl.", rf"(?:u\.)?{_MIXED}{_URL64}{{130,}}"),
    ("Duffel", "duffel_live_ duffel_test_", f"{_URL64}{{43}}"),
    ("Dynatrace", "dt0c01.", rf"{_ALNUM}{{24}}\.{_ALNUM}{{64}}"),
    ("EasyPost", "EZAK EZTK", rf"{_ALNUM}{{54}}\b"),
    ("Facebook", "EAAM EAAC EAAB EAAG", rf"{_MIXED}{_ALNUM}{{100,}}+(?![+/=])"),
    ("Figma", "figd_", f"{_URL64}{{40,}}"),
    ("Flutterwave", "FLWSECK- FLWSECK_TEST-", f"{_ALNUM}{{32}}-X"),
    ("Fly.io", "fo1_ fm1a_ fm1r_ fm2_", r"[\w+/-]{43,}=*"),
    ("Frame.io", "fio-u-", r"[\w=-]{64}"),
    ("GitHub", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", rf"{_ALNUM}{{16}}\w*"),
    (
        "GitLab",
        "glpat- gldt- glrt- glptt- glcbt- glft- glffct- glimt- gloas- glsoat- glagent- GR1348941",
        rf"{_URL64}{{20,}}(?:\.{_URL64}+)*",
    ),
    ("Google", "AIza ya29. ya29.c.", f"{_URL64}{{30,}}"),
    ("Google", "GOCSPX-", f"{_URL64}{{28,}}"),
    ("Google", "1//0", f"{_MIXED}{_URL64}{{60,}}"),
    ("Grafana", "glc_ eyJrIjoi", f"{_BASE64}{{32,}}=*"),
    ("Grafana", "glsa_", f"{_ALNUM}{{32}}_{_ALNUM}{{8}}"),
    ("Groq", "gsk_", f"{_ALNUM}{{48,}}"),
    ("Harness", "pat. sat.", rf"{_URL64}{{22}}\.{_HEX}{{24}}\.{_ALNUM}{{20}}"),
    ("Heroku", "HRKU-", f"{_URL64}{{36,}}"),
    ("HubSpot", "pat-na1- pat-na2- pat-eu1-", _UUID),
    ("Hugging Face", "hf_ api_org_", f"{_ALNUM}{{30,}}"),
    ("Infracost", "ico-", rf"{_MIXED}{_ALNUM}{{32}}\b"),
    ("Intra42", "s-s4t2ud- s-s4t2af-", f"{_HEX}{{64}}"),
    ("LangSmith", "lsv2_pt_ lsv2_sk_", f"{_HEX}{{32}}_{_HEX}{{10}}"),
    ("Linear", "lin_api_ lin_oauth_", f"{_ALNUM}{{40,}}"),
    ("Mapbox", "sk.eyJ", rf"{_URL64}{{20,}}+\.{_URL64}{{20,}}"),
    ("Neon", "napi_", f"{_ALNUM}{{60,}}"),
    ("Netlify", "nfp_ nfc_ nfo_ nfu_", f"{_ALNUM}{{36,}}"),
    ("New Relic", "NRAK- NRII- NRIQ-", f"{_URL64}{{27,}}"),
    ("Notion", "ntn_", f"{_ALNUM}{{40,}}"),
    ("Notion", "secret_", rf"{_MIXED}{_ALNUM}{{43}}\b"),
    ("npm", "npm_", f"{_ALNUM}{{30,}}"),
    ("NuGet", "oy2", r"[a-z\d]{43}\b"),
    ("NVIDIA", "nvapi-", f"{_URL64}{{60,}}"),
    ("Octopus Deploy", "API-", r"(?=[A-Z]*\d)[A-Z\d]{26,32}\b"),
    ("OpenShift", "sha256~", f"{_URL64}{{43}}"),
    ("Perplexity", "pplx-", f"{_ALNUM}{{40,}}"),
    ("Pinecone", "pcsk_", rf"{_ALNUM}{{5,7}}_{_ALNUM}{{50,}}"),
    ("PlanetScale", "pscale_tkn_ pscale_pw_ pscale_oauth_", r"[\w=.-]{31,}\w"),
    ("PostHog", "phx_", f"{_ALNUM}{{40,}}"),
    ("Postman", "PMAK-", f"{_HEX}{{24}}-{_HEX}{{34}}"),
    ("Prefect", "pnu_ pnb_", f"{_ALNUM}{{36,}}"),
    ("Pulumi", "pul-", f"{_HEX}{{40}}"),
    ("PyPI", "pypi-AgE", f"{_URL64}{{20,}}"),
    ("ReadMe", "rdme_", r"[a-z\d]{70}"),
    ("Render", "rnd_", f"{_MIXED}{_ALNUM}{{28,}}"),
    ("Replicate", "r8_", f"{_MIXED}{_ALNUM}{{37,}}"),
    ("Resend", "re_", rf"{_MIXED}{_ALNUM}{{8}}_{_ALNUM}{{24}}\b"),
    ("RubyGems", "rubygems_", f"{_HEX}{{48}}"),
    ("Scalingo", "tk-us-", f"{_MIXED}{_URL64}{{48}}"),
    ("SendGrid", "SG.", rf"{_URL64}{{16,}}+\.{_URL64}{{16,}}"),
    ("Sentry", "sntryu_ sntrya_", f"{_HEX}{{64}}"),
    ("Sentry", "sntrys_eyJ", r"[\w+/=]{50,}"),
    ("SettleMint", "sm_pat_ sm_aat_ sm_sat_", f"{_ALNUM}{{16,}}"),
    ("Shippo", "shippo_live_ shippo_test_", f"{_HEX}{{40}}"),
    ("Shopify", "shpat_ shpca_ shppa_ shpss_", f"{_ALNUM}{{30,}}"),
    ("Slack", "xoxa- xoxb- xoxc- xoxe- xoxo- xoxp- xoxr- xoxs- xapp- xoxe.xoxb- xoxe.xoxp-", rf"\d{_URL64}{{14,}}"),
    ("SonarQube", "squ_ sqp_ sqa_", f"{_HEX}{{40}}"),
    ("Sourcegraph", "sgp_", f"(?:{_HEX}{{16}}_|local_)?{_HEX}{{40}}"),
    ("Square", "sq0atp- sq0csp-", f"{_URL64}{{22,}}"),
    ("Square", "EAAA", rf"{_MIXED}{_URL64}{{60}}(?![\w+/=-])"),
    ("Stripe", "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_", rf"{_ALNUM}{{20}}{_URL64}*"),
    ("Stripe", "whsec_", f"{_BASE64}{{30,}}=*"),
    ("Supabase", "sbp_", f"(?:oauth_|v0_)?{_HEX}{{40}}"),
    ("Supabase", "sb_secret_", f"{_MIXED}{_URL64}{{30,}}"),
    ("Tailscale", "tskey-", rf"[a-z]{{3,10}}-{_ALNUM}{{8,20}}-{_ALNUM}{{20,}}"),
    ("Tavily", "tvly-", f"(?:dev-|prod-)?{_ALNUM}{{32,}}"),
    ("Twilio", "SK", rf"{_HEX}{{32}}\b"),
    ("Typeform", "tfp_", rf"{_ALNUM}{{40}}\w*"),
    ("Vault", "hvs. hvb. hvr.", f"{_MIXED}{_URL64}{{24,}}"),
    ("Vercel", "vcp_ vck_ vci_", f"{_ALNUM}{{50,}}"),
    ("xAI", "xai-", f"{_ALNUM}{{70,}}"),
    ("Yandex Cloud", "AQVN", rf"{_MIXED}{_URL64}{{35,38}}+(?![\w+/=-])"),
)
# Other shapes, each with strings of which it holds one. Where there is a group, only that is the secret.
_SHAPED = (
    ("Azure client secret", "Q~", r"(?<![\w~.-])[\w~.-]{3}\dQ~[\w~.-]{31,34}(?![\w~])"),
    ("Azure Storage", "AccountKey= SharedAccessKey=", f"(?:Account|SharedAccess)Key=({_BASE64}{{43,86}}==?)"),
    ("Discord webhook", "/api/webhooks/", rf"discord(?:app)?\.com/api/webhooks/\d{{15,20}}/({_URL64}{{60,}})"),
    ("JSON web token", "eyJ", r"(?<![\w-])eyJ[\w-]{8,}+\.eyJ[\w-]{5,}+\.[\w-]{8,}"),
    ("Mailchimp", "-us", rf"(?<![\w-]){_HEX}{{32}}-us\d\d?(?![\w-])"),
    ("MaxMind", "_mmk", rf"\b{_ALNUM}{{6}}_{_ALNUM}{{29}}_mmk\b"),
    ("OpenAI and others", "sk-", rf"(?<![\w-])sk-(?={_URL64}{{0,200}}?{_ALNUM}{{20}}){_URL64}+"),
    ("Slack webhook", "hooks.slack.com/", rf"hooks\.slack\.com/[a-z]+/T\w+/(?:\w+/){{1,2}}({_ALNUM}{{20,}})"),
    ("Teams webhook", "/IncomingWebhook/", f"/IncomingWebhook/({_HEX}{{32}})"),
    ("Telegram", ":AA", rf"(?<!\d)\d{{8,12}}:AA{_URL64}{{32,34}}+(?!{_URL64})"),
    ("Terraform Cloud", ".atlasv1.", rf"\b{_ALNUM}{{14}}\.atlasv1\.[\w=-]{{60,}}"),
)
_BODIES = {prefix: body for _, prefixes, body in _PREFIXED for prefix in prefixes.split()}
_SHAPES = {mark: pattern for _, marks, pattern in _SHAPED for mark in marks.split()}


def token_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where well-known tokens stand. They may overlap, and are in no order."""
    if len(text) < _SHORTEST or not (runs := list(_long_runs(text))):
        return
    # Only the long words are searched, and a pattern is compiled and run only if they hold its prefix.
    words = " ".join([text[start:end] for start, end in runs])
    patterns = [_after(prefix) + _BODIES[prefix] for prefix in filter(words.__contains__, _BODIES)]
    patterns += dict.fromkeys(_SHAPES[mark] for mark in filter(words.__contains__, _SHAPES))
    starts = [0]
    for start, end in runs if patterns else ():
        starts.append(starts[-1] + end - start + 1)
    for match in (match for pattern in patterns for match in re.finditer(pattern, words)):
        start, end = match.span(match.lastindex or 0)
        run = bisect_right(starts, start) - 1
        yield runs[run][0] + start - starts[run], runs[run][0] + end - starts[run]


def _after(prefix: str) -> str:
    """A pattern for a prefix at the start of a word. With the prefix first, the search can skip ahead to it."""
    escaped = re.escape(prefix)
    # Letters and digits alone also turn up by chance inside base64, after its `+` or `/`.
    before = r"[\w+/]" if prefix.isalnum() and prefix not in ("AKIA", "ASIA", "AIza") else r"\w"
    return f"{escaped}(?<!{before}{escaped})"


def _long_runs(text: str) -> Iterator[tuple[int, int]]:
    """The stretches that are made of the characters of tokens, and long enough for one."""
    classes, end = text.encode("ascii", "replace").translate(_CLASSES) + b" ", 0
    while (start := classes.find(b"t" * _SHORTEST, end)) >= 0:
        yield start, (end := classes.find(b" ", start))
