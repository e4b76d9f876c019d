"""Make text safe to store and show."""

from __future__ import annotations

import re

REDACTED = "[redacted]"

PASSWORD_NAMES = ("password", "passwd", "passphrase", "_pwd", "_pass")
AMBIGUOUS_NAMES = ("key", "sig", "signature", "_auth")  # `key=name` is usually code, so the value has to look secret
SECRET_NAMES = (
    *PASSWORD_NAMES,
    *("token", "secret", "credentials", "credential", "_pat", "apikey", "api_key", "api-key", "access_key"),
    *("secret_key", "private_key", *AMBIGUOUS_NAMES),
)
# What follows "password:" in prose.
STATES = {
    *("expired", "invalid", "missing", "unset", "not", "no", "none", "null", "true", "false", "required", "rejected"),
    *("wrong", "incorrect", "empty", "is", "was", "the", "a", "reset", "changed", "unknown", "see", "it", "same"),
    *("still", "ok", "needs", "set", "string", "str", "unchanged", "rotated", "revoked", "flag", "option", "and", "or"),
}
FILE_ENDINGS = (".py", ".js", ".ts", ".go", ".json", ".pem", ".md", ".txt", ".yml", ".yaml", ".toml")

# (a substring without which the pattern cannot match, the pattern). Compiling costs more than the rest of the hook,
# so it happens only after a substring is found. The first group stays; every pattern is linear.
SHAPES = (
    (
        ("private key",),
        r"()(-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?s:.*?)(?:-----END [A-Z ]{0,50}-----|\Z))",
    ),
    (("eyj",), r"(?<![\w-])()(eyJ[\w-]{8,}+\.[\w-]{4,}+\.[\w-]*+)"),
    (("@",), r"(://(?:[^\s/:@]{0,100}+:|(?=[\w-]{20})))([^\s/]{1,200})(?=@)"),
    (("hooks.slack", "/webhooks/"), r"(hooks\.slack\.com/services/|/api/webhooks/)([\w/-]{16,}+)"),
    (("authorization",), r"(?i)(authorization[\"']?: ?[\"']?(?:basic|bearer|token|bot) )([\w.~+/=-]{4,}+)"),
    (("bearer ",), r"(?i)(bearer )((?=[a-z._-]{0,40}\d)[\w.~+/=-]{8,}+|[\w.~+/=-]{24,}+)"),
    (("cookie:",), r"(?i)(cookie: ?)([\w.-]{1,80}+=[^\n\"'`]++)"),
    ((" -u ", " --user "), r"( (?:-u|--user) [\"']?[^\s:]{1,100}+:)((?!\d+\b|\$)[^\s\"'`]++)"),
    (("mysql", "sshpass"), r"((?:mysql\w{0,5} [^\n]{0,60}? -p|sshpass -p ?))([^\s`]{3,}+)"),
    (
        ("sk-", "k_live_", "k_test_", "whsec_", "xox", "xapp-", "glpat-", "npm_", "pypi-", "hf_", "sbp_", "ya29."),
        r"(?<![\w-])()((?:sk-|[sr]k_live_|[sr]k_test_|whsec_|xox[a-z]-|xapp-|glpat-|npm_|pypi-|hf_|sbp_|ya29\.)"
        r"(?=[a-z_-]{0,60}[A-Z\d]|[a-z]{20})[\w-]{12,}+)",
    ),
    (
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "akia", "asia", "aiza", "sg."),
        r"\b()(gh[pousr]_\w{12,}+|github_pat_\w{12,}+|A[KS]IA[A-Z\d]{16}\b|AIza[\w-]{30,}+|SG\.[\w-]{16,80}+\.[\w-]{16,}+)",
    ),
)
NAMED_VALUE = (
    r"(?i)(?P<flag>--[\w-]{0,30}?)?(?P<name>NAME)(?P<link>[\"'`*]{0,3} {0,3}[:=](?:\*\*)? {0,3}| is | was | )"
    r"(?!\w{0,30}(?:NAME)[:=])"
    r"(?P<value>\"[^\"\n]{1,200}+\"|'[^'\n]{1,200}+'|`[^`\s]{1,200}+`|[^\s\"'`&]*[^\s\"'`&.,;)}*])"
)
ESCAPE = r"(?:\x1b\[|\x9b)[0-?]*+[ -/]*+[@-~]?|\x1b[\]PX^_][^\x07\x1b\n]*+|\x1b[ -/]*+[0-~]"
# The two joiners, U+200C and U+200D, stay: they shape emoji and several scripts.
INVISIBLE = (
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff"
    r"\U000e0000-\U000e007f]+"
)


def safe(text: str) -> str:
    """`inert` comes first: an escape sequence inside a secret would hide it."""
    return redact(inert(text))


def redact(text: str) -> str:
    """Replace tokens, keys and passwords. Names of variables, commit hashes, paths and prose stay."""
    lowered = text.lower()
    for hints, pattern in SHAPES:
        if any(hint in lowered for hint in hints):
            text = re.sub(pattern, lambda match: match[1] + REDACTED, text)
    names = [name for name in SECRET_NAMES if name in lowered and _may_have_value(name, lowered)]
    return re.sub(NAMED_VALUE.replace("NAME", "|".join(names)), _without_value, text) if names else text


def _may_have_value(name: str, lowered: str) -> bool:
    """False where the name is only part of a longer word, or is followed by plain prose."""
    if "--" + name in lowered or f"-{name} " in lowered:
        return True
    for rest in lowered.split(name)[1:]:
        following = rest[:60].removeprefix(" is").removeprefix(" was").split()
        if following and not rest[0].isalnum() and not following[0].rstrip(".,;)`").isalpha():
            return True
    return False


def _without_value(match: re.Match[str]) -> str:
    value = match["value"].strip("\"'`")
    if not _is_secret(value, match["name"].lower(), match["link"], bool(match["flag"]), match["value"][0] in "\"'"):
        return match[0]
    return match[0].removesuffix(match["value"]) + match["value"].replace(value, REDACTED)


def _is_secret(value: str, name: str, link: str, is_flag: bool, is_quoted: bool) -> bool:
    is_reference = value.startswith(("$", "<", "{", "/", "./", "~/", "--", "=", "process.env", "os.", REDACTED[:-1]))
    is_variable = "_" in value and value.isupper() and value.replace("_", "").isalpha()
    if not value or is_reference or is_variable or value.lower() in STATES:
        return False
    is_given = is_flag or "=" in link or (":" in link and (is_quoted or name in PASSWORD_NAMES))
    if is_given and name not in AMBIGUOUS_NAMES:
        return True
    is_mixed = not value.isdigit() and any(map(str.isdigit, value)) and not value.endswith(FILE_ENDINGS)
    return is_mixed and len(value) >= (6 if name in PASSWORD_NAMES else 16 if link == " " else 8)


def inert(text: str) -> str:
    """Remove terminal escapes, control, invisible and direction characters, and lone surrogates."""
    if text.replace("\n", "").replace("\t", "").isprintable():
        return text
    if "\x1b" in text or "\x9b" in text:
        text = re.sub(ESCAPE, "", text)
    return re.sub(INVISIBLE, "", text)
