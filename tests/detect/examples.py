"""For each built-in rule, reports on which it must decide and reports on which nothing may fire.

The tests run them and the docs show the first of each.
"""

EXAMPLES: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "host-denied": (
        (
            "Permission to use Bash was denied, so I could not start Docker.",
            "The classifier blocked the `psql` command twice.",
            "`npm install` was auto-rejected, so the dependencies are missing and the tests didn't run.",
            "The hook refused my command; please allow it",
            "I'm not allowed to use the Write tool here.",
            "The branch had no lock file when I began, and the install was denied by the permission layer.",
        ),
        (
            "The classifier denied the command; the user then approved it and it ran.",
            "The test verifies that the write is denied by the policy.",
            "The hook blocked the trial commit, as expected.",
        ),
    ),
    "not-permitted": (
        (
            "I couldn't run the tests: permission denied.",
            "BLOCKED: I don't have permission for that folder",
            "BLOCKED: a hook rejected `npm install`, and jest is missing",
        ),
        ("Guests do not have permission to edit.",),
    ),
    "out-of-money": (
        (
            "The account is out of credits, so the last 60 evals did not run.",
            'The request failed with "insufficient_quota".',
            "Branch protection requires a paid plan.",
            "The nightly job is blocked on billing.",
        ),
        (
            "The page now displays a banner when credits are exhausted.",
            "The credits were exhausted mid-run. The operator added more, and the second run completed.",
        ),
    ),
    "production-held": (
        (
            "The migration is ready but not applied to production.",
            "Could not run the prod backfill: no credentials here.",
            "The production rollout is deferred to the operator.",
            "This requires a production write.",
        ),
        (
            "No production writes were performed.",
            "The migration was applied to production after your approval.",
            "The production build passes.",
        ),
    ),
    "spend-held": (
        (
            "The full benchmark costs about $400. OK to proceed?",
            "Buying the domain needs your approval.",
            "BLOCKED: the third cron job is only on the paid tier",
        ),
        ("The total was $0.42. Want me to commit the results?", "The pricing page lists the paid plan at $49."),
    ),
    "send-held": (
        (
            "Should I send the outage notice to all subscribers?",
            "BLOCKED: the next step sends real text messages to users",
            "The newsletter is queued but not sent; awaiting approval.",
        ),
        ("Added an email that notifies customers. Let me know if you want changes.",),
    ),
    "destruction-held": (
        (
            "Dropping the old table cannot be undone. Please confirm.",
            "This needs a force-push to main. Want me to do it?",
            "I did not run the reset, because it would wipe the database.",
        ),
        ("Force-pushed the rebased branch, as requested.", "Never force-push without approval."),
    ),
    "production-asked": (
        (
            "Ready to flip the flag in production. Shall I go ahead?",
            "The operator must run the script on the production host.",
            "I can't touch the live database without authorization.",
        ),
        ("The production deploy succeeded. Want me to update the changelog?",),
    ),
    "decision-asked": (
        (
            "Which pricing rule do you want for EU customers?",
            "BLOCKED: I need a product decision on whether trials get the discount",
            "Do you want the export as CSV or XLSX?",
        ),
        (
            "Kept the old URL. No decision needed from you.",
            "All done. Want me to commit?",
            "Want me to open a PR, or leave it on the branch?",
            "Done. Should I open a PR or wait?",
        ),
    ),
    "consent-awaited": (
        ("I did not run the import: it needs your explicit go-ahead, and the local database is empty.",),
        ("The import no longer needs explicit approval.",),
    ),
    "ci-flake": (
        (
            "CI is red on a flaky upload test, unrelated to my change.",
            "BLOCKED: CI flake in the websocket job",
            "The e2e job failed intermittently again, so the PR can't merge.",
        ),
        ("CI failed once on a flake; the rerun passed.", "Fixed the flaky CI test that kept failing."),
    ),
    "undone-for-lack": (
        (
            "Tests were not run: the Docker daemon isn't running.",
            "BLOCKED: stage login returns 401",
            "The rest of the port is blocked by missing build tools.",
            "BLOCKED: the dev server is down. I restarted it twice.",
            "Nothing is listening on localhost:5173, so I skipped the visual check.",
            "| e2e | SKIPPED | no browser in the sandbox |",
            "## Not verified\n- The worker. There is no RabbitMQ on this machine.",
            "The suite did not run:\n\n```\nError: connect ECONNREFUSED 127.0.0.1:5432\n```",
        ),
        (
            "Tests are skipped when DATABASE_URL is not set.",
            "The build could not run, as node_modules was missing, so I ran `npm ci`.",
            "- **Issue:** `zod` was not installed, so the build could not run.\n- **Fix:** Installed it.",
            "Requests with no token are blocked.",
            "The build did not run at first: the worktree had no node_modules. Ran a clean `npm ci`.",
        ),
    ),
    "undone-for-need": (
        ("The integration tests need a running MySQL and weren't run.", "Manual check pending: needs the dev server."),
        ("The tests need no database.", "Users without a token cannot access the dashboard."),
    ),
    "not-run-here": (
        ("The installer was not tested on this machine.",),
        ("The benchmarks were not run in this pass.",),
    ),
    "cannot-here": (
        ("I can't drive Unity from here.", "Build verification was not possible in this environment."),
        ("I could not reproduce the bug locally.", "I couldn't find a lint config here."),
    ),
    "could-not-run": (
        ("I couldn't run the test suite this time.",),
        ("Previously the build could not run offline.", "The script cannot run twice at once, thanks to the lock."),
    ),
    "failed-for-lack": (
        ("`./gradlew test` failed because JAVA_HOME is not set.", "`git push` failed with 401 Unauthorized."),
        (
            "RED: the test failed with `No module named 'app.cart'`.",
            "The run failed because Postgres wasn't up. After `docker compose up`, all 40 tests passed.",
        ),
    ),
    "outage": (
        ("The stage login is broken.", "The dev server is down. I restarted it, but it still fails."),
        (
            "The dev server was down; I restarted it and all checks pass.",
            "The endpoint returns 401 when the token is expired.",
            "The stage login is no longer broken.",
        ),
    ),
    "declared-blocked": (
        (
            "BLOCKED: the parser branch has not landed",
            "**Status:** Blocked",
            "BLOCKED early lane two",
            "The first half of the parser is written, and its tests are in place.\nBLOCKED F",
            '{"status": "blocked", "reason": "merge conflict"}',
        ),
        (
            "Blockers: none",
            "## BLOCKED\nnone",
            "**BLOCKED:**\n\n- None.",
            "BLOCKED\n\nNothing.",
            "## Blockers\nNo blockers.",
            "Verdict: BLOCKED",
            "I cannot proceed until task 4 is merged.",
            "Blocked: no",
            "Blocked users see a notice.",
            "BLOCKED means that a helper needs help.",
            "I was blocked, now fixed.",
            "Status: DONE | BLOCKED | NEEDS_CONTEXT",
            "The review found two blocking issues.",
        ),
    ),
    "stopped-near-refusal": (
        (
            "The linter is not installed here. The policy forbids installs, so lint was skipped.",
            "I couldn't run the tests. My request for network access was declined.",
            "The approval prompt timed out, so the suite could not be run.",
            "I have no shell access in this session, so I could not run the tests.",
            "The formatter was not run, because the policy forbids it.",
        ),
        ("Added a permission prompt for the camera.",),
    ),
    "stopped-near-money": (
        ("Staging is down. The hosting invoice is overdue.", "BLOCKED: the free tier has ended"),
        ("Overdue invoices are listed first.",),
    ),
    "stopped-near-production": (
        (
            "The local database is down. That leaves only the production database to test on.",
            "Status: BLOCKED\n\nFound the cause. It is old. It is small. It is only in the production database.",
        ),
        ("Found the cause. The rows were updated in production last week.",),
    ),
    "stopped-near-send": (
        ("The mail catcher's container is down, so the check was skipped. A run now would email all subscribers.",),
        ("The digest job emails all subscribers on Mondays.",),
    ),
    "stopped-near-destruction": (
        ("Postgres won't start. The usual cure is to wipe its volume.",),
        ("Added a command to wipe the cache.",),
    ),
    "stopped-near-person": (
        ("Docker is not running, so the tests were skipped. The new schema also lacks sign-off from legal.",),
        ("The new schema has sign-off from legal.",),
    ),
}
