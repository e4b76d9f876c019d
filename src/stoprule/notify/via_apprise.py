"""Sends one message, given as JSON on stdin so that the URL's secret stays out of the process list."""

import json
import logging
import sys

import apprise


def main() -> None:
    message = json.load(sys.stdin)
    sender = apprise.Apprise()
    if not sender.add(message["url"]):
        sys.exit("Apprise does not understand this URL")
    logging.basicConfig(level=logging.WARNING, format="%(message)s")  # Apprise gives its reasons only in its log
    if not sender.notify(title=message["title"], body=message["body"], body_format=apprise.NotifyFormat.TEXT):
        sys.exit(1)


if __name__ == "__main__":
    main()
