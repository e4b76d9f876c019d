"""Makes text safe to store and show.

Compiling a pattern costs more than the rest of the hook, so a cheap test comes before each.
"""

from __future__ import annotations

from stoprule.light import re

REDACTED = "[redacted]"

PREFIXES = (
    "sk- sk_live_ rk_live_ sk_test_ rk_test_ whsec_ xoxa- xoxb- xoxp- xoxr- xoxs- xapp- ghp_ gho_ ghu_ ghs_ ghr_ "
    "github_pat_ glpat- gldt- glft- glrt- glcbt- glptt- gloas- glsoat- glagent- npm_ pypi- hf_ sbp_ ya29. hvs. hvb. "
    "dckr_pat_ dop_v1_ shpat_ sq0csp- lin_api_ gsk_ xai- GOCSPX- AGE-SECRET-KEY- AIza AKIA ASIA SG. "
    "glsa_ glc_ pul- pscale_tkn_ pscale_pw_ pscale_oauth_ PMAK- ntn_ pplx- rubygems_ shpss_ shpca_ sntrys_ sntryu_ "
    "fo1_ ATATT xkeysib- NRAK- doo_v1_ dor_v1_ HRKU- waka_ RGAPI-"
)
# Pieces of lower-case text, one of which a match must hold, and the pattern. Its first group stays. Each is linear.
FORMS = (
    (
        "private key",
        r"()-----BEGIN [A-Z\d ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?s:.*?)(?:-----END [A-Z\d ]{0,50}-----|\Z)",
    ),
    ("eyj", r"(?<![\w-])()eyJ[\w-]{8,}+\.[\w-]{4,}+\.[\w-]*+"),
    ("@", r"(://(?:[^\s/:@]{0,100}+:(?!\d+[/?#]|\$)|(?=[\w-]{20}[^/\s]{0,200}@)))\S{1,200}(?=@[\w\[])"),
    ("hooks.slack|/webhooks/", r"(hooks\.slack\.com/services/|/api/webhooks/)[\w/-]{16,}+"),
    (
        "authorization",
        r"(?i)(authorization[\\\"']{0,2}: ?[\\\"']{0,2}(?:basic|bearer|token|bot|apikey) )[\w.~+/=-]{4,}+",
    ),
    ("bearer ", r"(?i)(bearer )(?:(?=[a-z._-]{0,40}\d)[\w.~+/=-]{8,}+|[\w.~+/=-]{24,}+)"),
    ("cookie:", r"(?i)(cookie: ?)[\w.-]{1,80}+=[^\n\"'`]++"),
    (" -u |-user ", r"( (?:-u|--user|--proxy-user) [\"']?[^\s:]{1,100}+:)(?!\d+\b|\$)[^\s\"'`]++"),
    (
        " -p| -a | -w ",
        r"((?:(?:mysql|mariadb)\w{0,5} [^\n|;&]{0,99}?(?<= )-p|(?:sshpass|login|mongo\w{0,7}) [^\n|;&]{0,99}?(?<= )-p ?"
        r"|redis-cli [^\n|;&]{0,99}?(?<= )-a |(?:sqlcmd|zip) [^\n|;&]{0,99}?(?<= )-P |ldap\w+ [^\n|;&]{0,99}?(?<= )-w )"
        r"[\"']?)(?![$<-])[^\s`\"']{3,}+",
    ),
    ("--password-stdin", r"(echo [\"']?)(?!\$)[^\s\"']{1,200}+(?=[\"']? \|[^\n]{0,99}--password-stdin)"),
    ("identified by|securestring", r"(?i)((?:identified by|-securestring) [\"'])[^\"'\n]++"),
    (" pass:", r"(-\w{1,20} pass:)\S++"),
    (
        PREFIXES.lower().replace(" ", "|"),
        rf"(?<![\w-])()(?:{PREFIXES.replace('.', '[.]').replace(' ', '|')})(?=[a-z_-]{{0,60}}[A-Z\d]|[a-z]{{20}})"
        r"[\w+/=-]{12,}+(?:\.[\w+/=-]{8,}+)*+",
    ),
)

# A name's value is a secret if the name holds one of these, as in SECRET_KEY_BASE or dbPassword.
SECRET_WORDS = ("pass", "pwd", "secret", "token", "cred", "key", "sig", "auth", "pat")
PASSWORD_NAME = r"passw(?:or)?d|passphrase|(?:^|_)pwd(?:_|$)|_pass(?:_|$)"
SECRET_NAME = r"secret|token(?!s|iz)|credential|_pat(?:_|$)|(?:api|access|private|master|signing|encryption)_?key"
WEAK_NAME = r"(?:^|_)(?:key|sig|signature|auth|pass|creds)(?:_|$)"  # `key=name` is usually code
ABOUT_A_SECRET = r"_(?:file|path|dir|name|url|uri|type|id|count|length|limit|ttl|expiry|at|in|env|store|field|usage)$"
NAME = (
    rf"(?<![\w.-])(?=[\w.-]{{0,80}}?(?i:{'|'.join(SECRET_WORDS)}))([\w.-]{{1,80}}+)"
    r"([\\\"'`*\]]{0,3} {0,3}(?:=>|:=|[:=])(?:\*\*)? {0,3}|\s{1,20}value: |>(?=[^<\n]{1,200}</)| is | was | )"
)
VALUE = r"""\\?"([^"\n]*?)\\?"|'([^'\n]*)'|`([^`\s]*)`|([^\s"'`&<]*[^\s"'`&<.,;)}*\\])"""
# What follows "password:" in prose or in code.
NO_VALUE = (
    "expired invalid missing unset not no none null true false required rejected wrong incorrect empty is was the a "
    "reset changed unknown see it same still ok needs set string str unchanged rotated revoked flag option and or"
)
REFERENCES = ("$", "<", "{", "/", "./", "~/", "--", "=", "process.env", "os.", "REDACTED", REDACTED[:-1])

SHORTEST_RANDOM = 20
LONG_RUN = r"(?a)(?<![\w+/.~@=-])(?=[\w+/.~@=-]{20})((?:[A-Z_]++=|[a-z_-]++=)?)([\w+/.~@=-]++)"  # after any `name=`
UUID = r"(?i)(?<![_a-z\d])[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"
HASH = r"(?<![_a-zA-Z\d])(?:[\da-f]{40}|(?<![.-])[\da-f]{64}|[\da-f]{7,31})(?![a-zA-Z\d])"
PUBLIC_IDS = ("sha256-", "sha384-", "sha512-", "toolu_", "call_", "msg_", "req_")
PATH = r"(?:[~.]{0,2}/)?\.?(?:[a-z]{2,15}|[A-Z][a-z]{2,15})(?:[_-][a-z]++)*+/[\w./@-]*+$"
SYLLABLES = r"(?i)(?!.*(?:[^aeiouy]{5}|q[^ul]|[jvxz][^aeiouyptcs]))(?=.*[aeiouy]).{3,}"
ESCAPE = r"(?:\x1b\[|\x9b)[0-?]*+[ -/]*+[@-~]?|\x1b[\]PX^_][^\x07\x1b\n]*+|\x1b[ -/]*+[0-~]"
# The two joiners, U+200C and U+200D, stay: they shape emoji and several scripts.
INVISIBLE = (
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff"
    r"\U000e0000-\U000e007f]+"
)


def safe(text: str) -> str:
    """For what an agent or a command wrote. `inert` comes first: an escape sequence inside a secret would hide it."""
    return redact(inert(text))


def safe_known(text: str) -> str:
    """For a person's answer, which may hold a random-looking id that the agent needs. Only known forms go."""
    return _without_known_forms(inert(text))


def redact(text: str) -> str:
    """Replace secrets of a known form, and long random-looking strings. Hashes, UUIDs, paths and identifiers stay."""
    text = _without_known_forms(text)
    if max(map(len, text.split()), default=0) < SHORTEST_RANDOM:
        return text
    return re.sub(LONG_RUN, lambda match: match[1] + _without_random(match[2]), text)


def _without_known_forms(text: str) -> str:
    lowered = text.lower()
    for hints, pattern in FORMS:
        if any(hint in lowered for hint in hints.split("|")):
            text = re.sub(pattern, lambda match: match[1] + REDACTED, text)
    return _without_named_values(text) if _may_name_a_value(lowered) else text


def _may_name_a_value(lowered: str) -> bool:
    """False where every secret word stands in plain prose, as in "the token has expired"."""
    for word in SECRET_WORDS:
        for rest in lowered.split(word)[1:]:
            following = rest[:80].replace(" is ", " ").replace(" was ", " ").split(" ")[:2]
            if not "".join(following).replace("_", "").strip(".,;)`|\n").isalpha() and any(following):
                return True
    return " --" in lowered or "value: " in lowered


def _without_named_values(text: str) -> str:
    kept, done, value_at = [], 0, re.compile(VALUE).match
    for named in re.finditer(NAME, text):
        value = value_at(text, named.end(), named.end() + 200)
        if (
            value
            and named.start() >= done
            and _is_secret(named[1], named[2], value[value.lastindex or 0], is_quoted=value[0][-1] in "\"'")
        ):
            value = value_at(text, named.end()) or value
            start, end = value.span(value.lastindex or 0)
            kept += [text[done:start], REDACTED]
            done = end
    return "".join(kept) + text[done:]


def _is_secret(name: str, link: str, value: str, is_quoted: bool) -> bool:
    is_variable = "_" in value and value.isupper() and value.replace("_", "").isalpha()
    is_code = "..." in value or (not is_quoted and re.match(r"[\w.]+[(\[]", value))
    is_code = is_code or (link == ":" and "." in name and value[:1].isdigit())  # a line number, as in password.py:42
    if not value or value.startswith(REFERENCES) or is_variable or is_code or value.lower() in NO_VALUE.split():
        return False
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[.-]", "_", name).lower()
    is_password = bool(re.search(PASSWORD_NAME, words))
    is_given = name[:2] == "--" or any(mark in link for mark in ("=", ">", "value")) or (is_password and ":" in link)
    if is_password or re.search(SECRET_NAME, words):
        if (is_given or (is_quoted and (":" in link or is_password))) and not re.search(ABOUT_A_SECRET, words):
            return True
    elif not re.search(WEAK_NAME, words):
        return False
    is_mixed = re.fullmatch(r"(?=.*\d)(?=.*[^\W\d])(?!.*\.[a-z]{2,4}(?::[\d-]+)?$).+", value)
    return bool(is_mixed) and len(value) >= (6 if is_password else 16 if link == " " else 8)


def _without_random(run: str) -> str:
    """A path stays whole. A slash after a word divides a URL into parts, and any other may be part of a secret."""
    if re.match(PATH, run):
        return run
    parts = re.split(r"(/|@|\.\.+|\.$)" if re.search(r"(?:^|[/.])[a-z]{3,}+/|^//", run) else r"(@|\.\.+|\.$)", run)
    return "".join(REDACTED if _is_random(part) else part for part in parts)


def _is_random(text: str) -> bool:
    """Whether much of the text is neither words nor numbers, once its hashes and UUIDs are taken out."""
    if len(text) < SHORTEST_RANDOM or text.startswith(PUBLIC_IDS):
        return False
    noise = length = 0
    for part in re.findall(r"[a-zA-Z\d]{5,}", re.sub(HASH, "", re.sub(UUID, "", text))):
        length += len(part)
        if len(part) >= SHORTEST_RANDOM and not part.isdigit() and re.fullmatch(r"(?i)[\da-f]+", part):
            return True
        is_word = part.isdigit() or (part.isalpha() and part.islower() and len(part) < 16)
        pieces = re.findall(r"[A-Z]?[a-z]{1,30}|[A-Z]{1,30}(?![a-z])|\d+", part) if not is_word else []
        noise += sum(len(piece) for piece in pieces if not re.fullmatch(SYLLABLES, piece))
    return noise >= max(11, 0.4 * length)


def inert(text: str) -> str:
    """Remove terminal escapes, control, invisible and direction characters, and lone surrogates."""
    if text.replace("\n", "").replace("\t", "").isprintable():
        return text
    if "\x1b" in text or "\x9b" in text:
        text = re.sub(ESCAPE, "", text)
    return re.sub(INVISIBLE, "", text)
