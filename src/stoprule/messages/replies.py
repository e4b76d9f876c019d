"""What a person is told when replies from a phone cannot get through."""

from stoprule.core.records import Note

TOPIC = "the reply topic"


def unreadable(error: str) -> Note:
    body = f"Reading {TOPIC} fails ({error}). Answer at a terminal, and check `notify.reply` and `notify.read_token`."
    return Note(
        event="reply", project="", about=TOPIC, title="replies cannot be read", body=body, command="stoprule notify"
    )


def redirected(url: str) -> str:
    """Only the server is named, since the rest of a URL can be a secret."""
    scheme, _, rest = url.partition("://")
    server = rest.partition("/")[0].partition("?")[0].rpartition("@")[2]
    return f"the server redirects to {scheme}://{server}, which loses the message; put that address in the config"
