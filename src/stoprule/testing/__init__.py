"""Run the real agent CLIs against a scripted model: no account, no network, no tokens.

A `box.Box` is a throw-away home and project. Each command in it gets fresh namespaces (`isolation`), where `job`
starts it beside a `server`. There the `model` plays the steps of each `script` in the wire format of one of the
`hosts`, and what happened comes back as a `result.Result`. `scenarios` is what must work on every host.
"""
