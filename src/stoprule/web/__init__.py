"""`stoprule web`: `server` listens and guards, `pages` shows, and `actions` calls the command line's use cases."""
