"""Try stoprule with no account, no network and no tokens.

`stage` calls the installed hooks with made-up payloads. The rest runs the real agent CLIs: a `box` is a throw-away home
and project, where each command runs in `isolation` beside a `model` that plays a `script`. `claude`, `codex`, `gemini`
and `copilot` have each host's API format and config. `scenarios` is what must work on every host.
"""
