"""Recognises secrets by their name or their form, and tells them from examples."""

import re
from collections.abc import Iterator

# Masking a short word such as "postgres" or "local" wherever it appears would garble source code.
SHORTEST_SECRET = 12
SHORTEST_MIXED_SECRET = 8  # if it has both letters and digits

_SECRET_NAME = re.compile(
    r"(?:^|_)(?:(?:API|ACCESS|SECRET|PRIVATE)?KEY|PASS|PAT|AUTH|COOKIE|CREDENTIALS?|SALT)(?:_|$)"
    r"|TOKEN(?!I[SZ]ER)|SECRET|PASSW(?:OR)?D|PASSPHRASE|._PWD$|(?:^|_)JWT$|^(?:BW|OP)_SESSION"
)
_HARMLESS_NAME = re.compile(
    r"_(?:FILE|PATH|DIR|URL|URI|HOST|DOMAIN|ENDPOINT|SOCK|ID|NAME|USER|USERNAME|EMAIL|TYPE|MODE"
    r"|MODEL|METHOD|PROVIDER|BACKEND|HEADER|PREFIX|ALGORITHM|COMMAND)$|PUBLIC|^GIT_CONFIG_KEY"
)
_NOT_A_SECRET = re.compile(r"(?:~|\.{0,2})/[\w.@-]{1,20}/[\w./@-]*|\$[{(].*|\$[A-Z_]+|[\d.]{1,15}")
_EXAMPLE = re.compile(
    r"example|sample|dummy|fake|change_?me|placeholder|insecure|your|xxxx|12345|abcde|redacted"
)
_STOCK = re.compile("admin|default|dev|local|passw|postgres|secret|test")  # in shared passwords
_CLASSES = (re.compile("[a-z]"), re.compile("[A-Z]"), re.compile("[0-9]"))
_CAMEL_CASE = re.compile("[a-z]*(?:[A-Z][a-z]{2,})+")
_WORD_CHARACTER = re.compile("[A-Za-z0-9]")

# Each pattern starts with a fixed text, which `re` finds quickly. Group 1 is the secret.
_TOKENS = tuple(
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"(sk-(?:ant-|proj-|svcacct-|or-)[\w-]{24,}|sk-[A-Za-z0-9]{32,})",  # Anthropic, OpenAI
        r"(gh[opsur]_\w{36,})",
        r"(github_pat_\w{50,})",
        r"(glpat-[\w-]{20,})",
        r"(A[KS]IA[A-Z2-7]{16}\b|AIza[\w-]{35})",  # AWS, Google
        r"(xox[abeprs]-[\w-]{20,})",  # Slack
        r"hooks\.slack\.com/services/\w+/\w+/(\w{20,})",
        r"/api/webhooks/\d+/([\w-]{40,})",  # Discord
        r"(sk_live_\w{20,})",  # Stripe
        r"(npm_[A-Za-z0-9]{36}\b)",
        r"(pypi-AgE[\w-]{50,})",
        r"(hf_[A-Za-z]{34}\b)",
    )
)
_HEADER = re.compile(r"Authorization: (?:Bearer|Basic|token) ([\w.+/=-]{16,})", re.ASCII)
_URL_PASSWORD = re.compile(r"://[^\s:/@]{0,200}:([^\s/@{<(,]{1,500})@")
_URL_TOKEN = re.compile(r"://([\w-]{20,500}):?@", re.ASCII)
# A line of `env` or of a .env file. Source code has spaces around its `=`, or a lower-case name.
_ASSIGNMENT = re.compile(r"""=(?<=[A-Z]=)["']?([\w+/=.!#%^*@~-]{8,})(["']?(?:\s|$))?""", re.ASCII)
_NAME_BEFORE = re.compile(r"\b[A-Z][A-Z0-9_]*\Z")
# A setting in any other format, such as JSON, YAML, INI or XML. Source code looks the same, so
# fewer names count, and the value must be long and have several digits.
_SETTING = re.compile(r"""[=:>] {0,20}["']?([\w+/.~-]{20,2000}+={0,2})(?![(\[])""", re.ASCII)
_SETTING_NAME = re.compile(
    r"(?:(?:api|access|secret|account)[_-]?key|(?:api|access|refresh|auth|session)[_-]?token"
    r"""|secret|password)["']? *\Z""",
    re.IGNORECASE,
)
_SCATTERED_DIGITS = re.compile("[0-9][A-Za-z+/]+[0-9]")
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----")
# The next line of a key, in a JSON string or after a prefix such as a line number.
_KEY_LINE = re.compile(r"(?:\\r)?(?:\\n|\r?\n[^\n]{0,200}?)([A-Za-z0-9/][A-Za-z0-9+/]{39,}=*)")


def is_secret(name: str, value: str) -> bool:
    """Returns whether a variable's name says that it is secret, and its value could be."""
    name = name.upper()
    if not _SECRET_NAME.search(name) or _HARMLESS_NAME.search(name):
        return False
    return is_long_enough(value) and not _NOT_A_SECRET.fullmatch(value)


def is_long_enough(value: str) -> bool:
    mixed = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    return len(value) >= (SHORTEST_MIXED_SECRET if mixed else SHORTEST_SECRET)


def looks_random(value: str) -> bool:
    """Returns whether the value looks generated, unlike what people type in docs and tests."""
    longest = max(re.split(r"[\s_.-]", value), key=len)
    return (
        len(set(longest)) >= 9
        and sum(bool(kind.search(longest)) for kind in _CLASSES) >= 2
        and not _CAMEL_CASE.fullmatch(longest)
        and not _EXAMPLE.search(value.lower())
    )


def is_distinctive(secret: str, *, is_password: bool) -> bool:
    """Returns whether a known secret can be masked everywhere without garbling source code."""
    is_own = is_password and not (_EXAMPLE.search(secret.lower()) or _STOCK.search(secret.lower()))
    return is_long_enough(secret) and (is_own or looks_random(secret))


def is_unnamed_token(name: str, value: str) -> bool:
    """Returns whether a value in an env file is a generated token, though its name is silent."""
    is_token = re.fullmatch(r"[\w+/=-]{20,}", value) and _SCATTERED_DIGITS.search(value)
    return bool(is_token) and looks_random(value) and not _HARMLESS_NAME.search(name.upper())


def url_passwords(text: str) -> list[str]:
    return [found[1] for found in _URL_PASSWORD.finditer(text) if is_long_enough(found[1])]


def find_secrets(text: str) -> Iterator[tuple[int, int]]:
    """Yields the start and end of each part of the text that has the form of a real secret."""
    for pattern in _TOKENS:
        for found in pattern.finditer(text):
            starts_word = not found.start() or not _WORD_CHARACTER.match(text, found.start() - 1)
            if starts_word and looks_random(found[1]):
                yield found.span(1)
    for pattern in (_HEADER, _URL_PASSWORD, _URL_TOKEN):
        for found in pattern.finditer(text):
            if looks_random(found[1]):
                yield found.span(1)
    for found in _ASSIGNMENT.finditer(text):
        name = _NAME_BEFORE.search(text, max(found.start() - 60, 0), found.start())
        is_whole = found[2] is not None  # a pattern that required this would be quadratic
        if name and is_whole and is_secret(name[0], found[1]) and looks_random(found[1]):
            yield found.span(1)
    for found in _SETTING.finditer(text):
        name = _SETTING_NAME.search(text, max(found.start() - 40, 0), found.start())
        if name and _SCATTERED_DIGITS.search(found[1]) and looks_random(found[1]):
            yield found.span(1)
    for found in _PRIVATE_KEY.finditer(text):
        end = found.end()
        while line := _KEY_LINE.match(text, end):
            yield line.span(1)
            end = line.end()
