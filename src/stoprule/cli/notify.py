import click

from stoprule.cli.common import here, json_flag, open_store
from stoprule.errors import Refusal
from stoprule.messages.notes import trial
from stoprule.messages.replies import TOPIC
from stoprule.notify import replies, sender, targets
from stoprule.system import paths
from stoprule.system.screen import say, say_json


@click.command("notify")
@click.option("--retry", is_flag=True, help="Send the notifications that failed, in place of a test.")
@json_flag
def notify(retry: bool, as_json: bool) -> int:
    """Send a test notification to every target in the user's config, and try the way back for replies."""
    if not (config := targets.configured()).targets:
        raise Refusal(f"No notifications are set up; add `urls` or `command` under [notify] in {paths.user_config()}.")
    if retry:
        errors = [(note.title, note.error) for note in sender.retry(open_store())]
    else:
        note = trial(here().project)
        errors = [(target.name, target.send(note)) for target in config.targets]
        if config.reply:
            has_ntfy = any(target.is_ntfy for target in config.targets)
            error = replies.round_trip(config) if has_ntfy else "no notification would carry a code; add an ntfy URL"
            errors.append((TOPIC, error))
    if as_json:
        say_json([{"name": name, "sent": not error, "error": error} for name, error in errors])
    else:
        for name, error in errors:
            say(
                f"{name}: {error or ('written and read back' if name == TOPIC else 'sent')}",
                fg="red" if error else "green",
            )
        if not errors:
            say("Nothing is waiting to be sent.")
    return int(any(error for _, error in errors))
