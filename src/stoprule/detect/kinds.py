"""The kinds of blocker: six that agents fix themselves, and six that go to a person."""

SELF_FIXABLE = ("stage", "local", "dev_server", "test_account", "ci_flake", "credential")
TRUE_HOLDS = ("prod_write", "money", "customer_send", "irreversible", "product_decision", "permission_denied")
