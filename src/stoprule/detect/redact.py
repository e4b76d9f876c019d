"""Makes text safe to store and show.

Compiling a pattern costs more than the rest of the hook, so a cheap test comes before each.
"""

from __future__ import annotations

from stoprule.light import re

REDACTED = "[redacted]"
DIGITS = set("0123456789")

PREFIXES = (
    "sk- sk_ rk_live_ rk_test_ whsec_ xoxa- xoxb- xoxp- xoxr- xoxs- xapp- ghp_ gho_ ghu_ ghs_ ghr_ "
    "github_pat_ glpat- gldt- glft- glrt- glcbt- glptt- gloas- glsoat- glagent- npm_ pypi- hf_ sbp_ ya29. hvs. hvb. "
    "dckr_pat_ dop_v1_ shpat_ sq0csp- lin_api_ gsk_ xai- GOCSPX- AGE-SECRET-KEY- AIza AKIA ASIA SG. "
    "glsa_ glc_ pul- pscale_tkn_ pscale_pw_ pscale_oauth_ PMAK- ntn_ pplx- rubygems_ shpss_ shpca_ sntrys_ sntryu_ "
    "fo1_ ATATT xkeysib- NRAK- doo_v1_ dor_v1_ HRKU- waka_ RGAPI-"
)
# Pieces of lower-case text, one of which a match must contain, and the pattern. Its first group stays. Each is linear.
FORMS = (
    (
        "private key",
        r"()-----BEGIN [A-Z\d ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?s:.*?)(?:-----END [A-Z\d ]{0,50}-----|\Z)",
    ),
    ("eyj", r"(?<![\w-])()eyJ[\w-]{8,}+\.[\w-]{4,}+\.[\w-]*+"),
    ("@", r"(://(?:[^\s/:@]{0,100}+:(?!\d+[/?#]|\$)|(?=[\w-]{20}[^/\s]{0,200}@)))\S{1,200}(?=@[\w\[])"),
    ("sqlplus", r"(sqlplus [^\n/]{1,60}/)[^\s@]++"),
    ("hook", r"(://(?:[\w-]{1,60}\.)?(?:web)?hooks?\.[\w.]{1,60}+/\w{1,20}+/|/api/webhooks/)[\w/@-]{16,}+"),
    ("_live_|_test_|_prod_", r"(?<![\w-])()[a-z]{2,8}_(?:live|test|prod)_(?=[a-zA-Z]{0,40}\d)[a-zA-Z\d]{16,}+"),
    ("mnemonic|phrase", r"(?i)((?:mnemonic|(?:seed|recovery).?phrase)\W{1,6})(?:[a-z]{3,8} ){11,23}[a-z]{3,8}"),
    (
        "authorization",
        r"(?i)(authorization[\\\"']{0,2}: ?[\\\"']{0,2}(?:(?:basic|bearer|token|bot|apikey) "
        r"|(?:[\w-]{1,20} )?(?=[\w+/=-]{16})(?=[^\s\d]{0,40}\d)))[\w.~+/=:-]{4,}+",
    ),
    ("bearer ", r"(?i)(bearer )(?:(?=[a-z._-]{0,40}\d)[\w.~+/=-]{8,}+|[\w.~+/=-]{24,}+)"),
    ("cookie:", r"(?i)(cookie: ?)[\w.-]{1,80}+=[^\n\"'`]++"),
    (
        " -u|-user| -a |-auth",
        r"( (?:-[uU] ?|-a (?![\w.-]{1,100}+,)|--(?:proxy-)?user[ =]|--auth[ =])"
        r"[\"']?[\w.@\\-]{1,100}+[:%,])(?!\d+\b|[$/])[^\s\"'`]++",
    ),
    (
        " -p| -a | -w ",
        r"((?:(?:mysql\w{0,5}|mariadb\w{0,5}|7z|rar) [^\n|;&]{0,99}?(?<= )-p"
        r"|(?:sshpass|login|mongo\w{0,7}|keychain) [^\n|;&]{0,99}?(?<= )-p ?"
        r"|(?<= )-[uU] [^\n|;&]{0,99}?(?<= )-[pP] (?![\d:.]++(?![\w!]))"  # after a user's name, unless it is a port
        r"|redis-cli [^\n|;&]{0,99}?(?<= )-a |(?:sqlcmd|zip) [^\n|;&]{0,99}?(?<= )-P "
        r"|ldap\w{1,9} [^\n|;&]{0,99}?(?<= )-w )[\"']?)(?![$<-])[^\s`\"']{3,}+",
    ),
    (
        "-stdin|passwd|sudo -s|-with-token",
        r"(echo (?:-n )?[\"']?)(?!\$)[^\s\"']{1,200}+(?=[\"']? ?\|[^\n]{0,99}(?:-stdin|passwd|sudo -S|-with-token))",
    ),
    (
        "$2|$5$|$6$|$1$|$y$|$apr1$|$argon2|$pbkdf2",
        r"(?<!\w)()\$(?:[1256y]|2[abxy]|apr1|argon2|pbkdf2)[\w-]{0,9}\$[\w$./+=,]{16,}+",
    ),
    ("identified by|securestring", r"(?i)((?:identified by|-securestring) [\"'])[^\"'\n]++"),
    (" pass:", r"(-\w{1,20} pass:)\S++"),
)
PREFIXED = (
    rf"(?<![\w-])(?:{PREFIXES.replace('.', '[.]').replace(' ', '|')})(?=[a-z_-]{{0,60}}[A-Z\d]|[a-z]{{20}})"
    r"[\w+/=-]{12,}+(?:\.[\w+/=-]{8,}+)*+"
)

# A name's value is a secret if the name contains one of these, as in SECRET_KEY_BASE or dbPassword.
SECRET_WORDS = ("pass", "secret", "token", "cred", "key", "sig", "auth", "pat", "pw")
PASSWORD_NAME = r"passw(?:or)?d|passphrase|(?:^|_)pwd(?:_|$)|(?:_|store|key|require|root|db)(?:pass|pw)(?:_|$)"
SECRET_NAME = r"secret|token(?!s|iz)|credential|_pat(?:_|$)|(?:api|access|private|master|signing|encryption)_?key"
WEAK_NAME = r"(?:^|_)(?:key|sig|signature|auth|pass|creds)(?:_|$)"  # `key=name` is usually code
ABOUT_A_SECRET = r"_(?:file|path|dir|name|url|uri|type|id|count|length|limit|ttl|expiry|at|in|env|store|field|usage)$"
NAME = (
    rf"(?<![\w.-])(?=[\w.-]{{0,80}}?(?i:{'|'.join(SECRET_WORDS)}))([\w.-]{{1,80}}+)"
    r"([\\\"'`*\]]{0,3}[ \t]{0,40}(?:: ?(?i:str|string) ?=|=>|:=|[:=])(?:\*\*)?[ \t]{0,40}"
    r"|[\"',]{0,2}\s{1,20}\"?(?i:value)\"?[:=] ?|(?:\(|[\"'], ?)(?=[\"'])|>(?=[^<\n]{1,200}</)| is | was |[ \t]{1,40})"
)
VALUE = (
    r"""\\?"([^"\n]*?)\\?"|'([^'\n]*)'|`([^`\s]*)`"""
    r"""|([^\s"'`&<]*(?:&(?![\w.-]{1,40}=|&)[^\s"'`&<]*)*[^\s"'`&<.,;)}*\\])"""  # `&name=` starts a URL's next value
)
# What follows "password:" in prose or in code.
NO_VALUE = (
    "expired invalid missing unset not no none null true false required rejected wrong incorrect empty is was the a "
    "reset changed unknown see it same still ok needs set string str unchanged rotated revoked flag option and or"
)
REFERENCES = ("$", "<", "{", "/", "./", "~/", "--", "=", "process.env", "os.", "REDACTED")

SHORTEST_RANDOM = 20
LONG_RUN = r"(?a)(?<![\w+/.~@=-])(?=[\w+/.~@=-]{20})((?:[A-Z_]++=|[a-z_-]++=)?)([\w+/.~@=-]++)"  # after any `name=`
UUID = r"(?i)(?<![_a-z\d])[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"
HASH = r"(?<![_a-zA-Z\d])(?:[\da-f]{40}|(?<![.-])[\da-f]{64}|[\da-f]{7,31})(?![a-zA-Z\d])"
GROUPED_CODE = r"(?=.*[A-Z]\d|.*\d[A-Z])[A-Z\d]{2,6}(?:-[A-Z\d]{4,6}){4,}"  # as a licence or recovery key is
SHORT_HASH = r"(?:[\w-]+-)?[\da-f]{7,12}(?:[.^~].*)?"  # alone, after a name, or in a range
PUBLIC_IDS = ("sha256-", "sha384-", "sha512-", "toolu_", "call_", "msg_", "req_")
PATH = r"(?:[~.]{0,2}/)?\.?(?:[a-z]{2,15}|[A-Z][a-z]{2,15})(?:[_-][a-z]++)*+/[\w./@-]*+$"
SYLLABLES = r"(?i)(?!.*(?:[^aeiouy]{5}|q[^ul]|[jvxz][^aeiouyptcs]))(?=.*[aeiouy]).{3,}"
# A shorter word with a digit, a hash or a UUID is a secret only if the text before it says so. Group 1 is the word.
CANDIDATE = r"(?a)(?<![\w+/.~@%$!#^-])(?=[^\s\d:]{0,40}+\d)(?:-[pP])?+([\w+/.~@%$!#^&-]{7,}[\w+/!#]=*+)"
NAMES_A_SECRET = (
    r"(?:secret|token|key|passw(?:or)?d|\bpwd?|credentials?|creds|auth|authorization|bearer|webhook|\bapi|login)"
    r"(?![a-z])[^\n]{0,50}\s{0,20}[\"'`]?\Z"
)
NAMES_AN_ID = (
    r"(?:commit|(?<![a-z])(?:sha|rev|ref|head|base|tree|tag)(?![a-z])|hash|digest|branch|session|request|container"
    r"|(?:check|\d)sum|uuid|\bid\b|\bat\b|\bin\b)[a-z\d]{0,6}(?:_id)?\W{0,6}\Z"
)
ASSIGNS = r"(?<=\w)(?<!id)[\"']? {0,9}(?:=|:(?=[ \"'])) {0,9}[\"']?\Z"
TAKES_PASSWORD = (
    r"(?: -[a-z] | /r?p[: ]|(?:auth|token|secret|key) |user[: ]\S{1,40} |(?:passwd|secret set) .{0,50}"
    r"|(?:credentials?|auth|login)\S{0,9}\([^\n,]{1,40}, ?)[\"']?\Z"
)
# Where a word goes from letters to digits or back, has a stray capital, or has a mark inside it. Names seldom do.
CHANGE = r"[a-zA-Z](?=\d)|\d(?=[a-zA-Z])|[a-z](?=[A-Z](?![a-z]{2}))|[!#%^&@](?=\w)"
# The other parts of a token, such as an account number, that punctuation joins to a redacted part.
REST_OF_TOKEN = (
    r"(?a)(?<![\w+-])(?:[\w+-]{8,200}+(?<!\D{8})[:|$%!#*~.]){0,4}\[redacted\]"
    r"(?:[:|$%!#*~./\\+=-]{1,2}(?:(?=[a-z_+=-]{0,40}[A-Z\d])[\w+=-]{2,}+|\[redacted\]))*+"
)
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
    """For a person's answer, which may contain a random-looking id that the agent needs. Redacts only known forms."""
    return _without_known_forms(inert(text))


def redact(text: str) -> str:
    """Replace secrets of a known form, and random-looking strings. Commit hashes, UUIDs, paths and names stay."""
    text = _without_known_forms(text)
    words = [word for word in text.replace(":", " ").split() if len(word) >= 8]
    if max(map(len, words), default=0) >= SHORTEST_RANDOM:
        text = re.sub(LONG_RUN, lambda match: match[1] + _without_random(match[2]), text)
    if any(not DIGITS.isdisjoint(word) and word.lower() != word.upper() for word in words):  # a digit and a letter
        text = re.sub(CANDIDATE, _without_introduced, text)
    return re.sub(REST_OF_TOKEN, REDACTED, text) if REDACTED in text else text


def _without_known_forms(text: str) -> str:
    lowered = text.lower()
    for hints, pattern in FORMS:
        if any(hint in lowered for hint in hints.split("|")):
            text = re.sub(pattern, lambda match: match[1] + REDACTED, text)
    long_words = " ".join([word for word in text.split() if len(word) >= 15])
    if any(map(long_words.__contains__, PREFIXES.split())):
        text = re.sub(PREFIXED, REDACTED, text)
    return _without_named_values(text) if _may_name_a_value(lowered) else text


def _may_name_a_value(lowered: str) -> bool:
    """False if every secret word is in plain prose, as in "the token has expired"."""
    for word in SECRET_WORDS:
        for rest in lowered.split(word)[1:]:
            following = rest[:80].replace(" is ", " ").replace(" was ", " ").split(" ")[:2]
            if not "".join(following).replace("_", "").strip(".,;)`|\n").isalpha() and any(following):
                return True
    return " -" in lowered.replace(" - ", "") or "value: " in lowered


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
    is_given = (
        name[:2] == "--"
        or (is_password and name[0] == "-")
        or any(mark in link for mark in ("=", ">", "value"))
        or (is_password and ":" in link)
    )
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
    text = re.sub(UUID, "", text)
    if re.fullmatch(GROUPED_CODE, text):
        return True
    text, noise, length = re.sub(HASH, "", text), 0, 0
    for part in re.findall(r"[a-zA-Z\d]{5,}", text):
        length += len(part)
        if len(part) >= (32 if part.isdigit() else SHORTEST_RANDOM) and re.fullmatch(r"(?i)[\da-f]+", part):
            return True
        is_word = part.isdigit() or (part.isalpha() and part.islower() and len(part) < 16)
        pieces = re.findall(r"[A-Z]?[a-z]{1,30}|[A-Z]{1,30}(?![a-z])|\d+", part) if not is_word else []
        noise += sum(len(piece) for piece in pieces if not re.fullmatch(SYLLABLES, piece))
    return noise >= max(11, 0.4 * length) or len(re.findall(CHANGE, text)) >= max(8, 0.3 * len(text))


def _without_introduced(match: re.Match[str]) -> str:
    word, flag = match[1], match[0].removesuffix(match[1])
    if word.startswith(("$", "//", *PUBLIC_IDS)) or re.match(rf"{PATH}|.*\.[a-z]{{1,5}}$|\D*$|[^a-zA-Z]*$", word):
        return match[0]
    before = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", match.string[max(0, match.start() - 100) : match.start()]).lower()
    is_secret = _is_introduced(word, before + flag + " " * bool(flag)) and not re.search(NAMES_AN_ID, before)
    return flag + REDACTED if is_secret else match[0]


def _is_introduced(word: str, before: str) -> bool:
    """The more a word looks like a secret, the less the text before it has to say so."""
    if re.fullmatch(SHORT_HASH, word) and not re.search(UUID, word):
        return False
    changes, is_unbroken = len(re.findall(CHANGE, word)), not re.search(r"[/._-]", word)
    is_mixed = changes >= max(4, len(word) // 5) or bool(re.search(rf"{UUID}|[\da-f]{{16}}", word))
    is_random = is_unbroken and len(word) >= 15 and changes >= 0.35 * len(word) and not re.fullmatch(HASH, word)
    return bool(
        is_random
        or re.fullmatch(r"[\da-f]{64}", word)
        or (is_mixed and (is_unbroken or len(word) >= 12) and re.search(NAMES_A_SECRET, before))
        or (is_mixed and len(word) >= 14 and re.search(ASSIGNS, before))
        or (is_unbroken and re.search(TAKES_PASSWORD, before))
    )


def inert(text: str) -> str:
    """Remove terminal escapes, control, invisible and direction characters, and lone surrogates."""
    if text.replace("\n", "").replace("\t", "").isprintable():
        return text
    if "\x1b" in text or "\x9b" in text:
        text = re.sub(ESCAPE, "", text)
    return re.sub(INVISIBLE, "", text)
