"""The word lists that rules are made of. Articles and "be" are dropped before matching, and "n't" reads as "not"."""

from __future__ import annotations


class NameList(str):
    """A word list of names, which count in inline code as well."""


# Things that can be in the way.
THINGS: dict[str, str] = {
    "STAGING": NameList("staging preprod pre-prod pre-production stg"),
    "SERVER": NameList(
        "server servers backend frontend api app service services stack listener port endpoint instance"
    ),
    "DEV_SERVER": NameList(
        "dev-server dev-servers devserver development-server local-server preview-server web-server localhost "
        "storybook vite metro uvicorn eaddrinuse running-server live-server running-app running-backend local-backend "
        "local-api local-app test-server listener"
    ),
    "ACCOUNT": "account accounts user users login logins tenant customer org inbox mailbox",
    "CREDENTIAL": NameList(
        "credential credentials creds token api-key api-keys access-key ssh-key service-role-key deploy-key secrets "
        "signing-key secret password passphrase $secret pat oauth sso mfa 2fa service-account kubeconfig keychain "
        "certificate cert gh gcloud aws az"
    ),
    "AUTH": "key keys tokens auth authentication login sign-in session access",
    "TOOL": NameList(
        "docker podman colima compose testcontainers kubectl helm minikube terraform cluster daemon container database "
        "db databases postgres postgresql psql pg mysql mariadb mongo mongodb redis kafka rabbitmq minio elasticsearch "
        "clickhouse localstack supabase ollama browser browsers chrome chromium firefox playwright puppeteer cypress "
        "selenium display gui tty simulator emulator xcode xcodebuild adb gpu cuda hardware node_modules venv "
        "virtualenv toolchain sdk jdk compiler interpreter pytest ruff mypy eslint tsc vitest jest npm npx pnpm yarn "
        "bun pip uv cargo rustc gradle maven mvn dotnet java php composer flutter cmake gcc ffmpeg python python3 "
        "swift godot unity pwsh powershell shellcheck network internet dns vpn tunnel egress registry mcp disk "
        "disk-space $variable env-var env-vars environment-variable environment-variables"
    ),
    "SUPPLY": (
        "dependencies dependency deps package packages module modules binary binaries executable cli tool tools "
        "tooling runtime device devices environment env infrastructure infra connection connectivity node go rust gem "
        "gems library driver ruby android ios macos windows linux fixtures seed-data runner"
    ),
    "LOGGED_OUT": "$login not-logged-in not-authenticated publickey",
    "CI": "ci pipeline workflow job jobs runner runners check checks github-actions buildkite jenkins circleci",
    "WORKPLACE": "environment env sandbox worktree workspace machine checkout executor",
    "PLACE": (
        "environment env sandbox worktree workspace session machine host container shell executor context checkout box "
        "vm system runner workstation laptop subagent run lane setup pass"
    ),
}

# The states that those things can be in.
STATES: dict[str, str] = {
    "UP": (
        "available installed running reachable accessible present set configured provisioned started up responding "
        "listening found exported provided authenticated authorized logged-in signed-in linked connected working "
        "defined supplied recognized detected cached exposed attached visible supported enabled seeded populated valid "
        "exist start starting boot respond resolve work loaded callable usable"
    ),
    "DOWN": (
        "down unavailable unreachable offline missing absent unset expired revoked locked broken dead crashed crashes "
        "crashing hung hangs unresponsive stopped paused suspended inaccessible uninstalled unhealthy refused refuses "
        "refusing timed-out times-out timing-out in-use occupied taken exited died gone lapsed rotated"
    ),
    "FAULTY": (
        "placeholder placeholders invalid rejected rejects rejecting stale disabled empty blocked restricted wrong "
        "full denied corrupt corrupted incompatible outdated misconfigured rate-limit rate-limited"
    ),
    "HTTP_FAULT": "401 401s 403 403s 500 500s 502 502s 503 503s 504 504s 5xx unauthorized forbidden bad-gateway",
    "ERROR": (
        "$error $login expiredtoken err_connection_refused econnrefused eaddrinuse enotfound enospc eperm eacces "
        "modulenotfounderror connection-refused already-in-use permission-denied"
    ),
    "ABSENT": (
        "command-not-found no-module-named not-installed not-on-path not-in-path no-space-left not-logged-in "
        "could-not-resolve-host not-authenticated operation-not-permitted no-such-tool"
    ),
    "FLAKE": (
        "flaky flake flakes flaked flaking flakiness intermittent intermittently transient spurious infra-noise "
        "randomly sporadically"
    ),
    "NEEDS": "need needs require requires required requiring needing depends-on depend-on waiting-for waiting-on",
}

# Words for work, and for leaving it undone.
WORK: dict[str, str] = {
    "DO": (
        "run rerun execute verify test validate confirm check exercise perform attempt reproduce start launch boot "
        "build compile install apply push deploy publish upload fetch pull download connect reach log login sign "
        "authenticate access complete finish proceed continue capture drive measure regenerate generate lint typecheck "
        "open do get smoke query inspect seed migrate bring spin take observe prove"
    ),
    "KNOW": "find tell determine say think identify rule use see approve recommend",
    "DONE": (
        "run ran rerun executed verified tested validated confirmed checked exercised performed attempted reproduced "
        "started launched built compiled applied pushed deployed published uploaded completed captured measured done "
        "regenerated hit taken driven runnable possible testable verifiable proven"
    ),
    "LEFT": (
        "skipped deferred unverified untested unconfirmed postponed omitted blocked stuck halted parked paused pending "
        "outstanding"
    ),
    "FAILED": "failed fails fail failing errored errors-out aborted aborts died dies crashed red timed-out",
    "CHECK": (
        "deployment execution test tests testing suite suites spec specs e2e build lint typecheck verification "
        "validation smoke check checks migration migrations run command script install push pushing commit deploy uat "
        "qa $code"
    ),
    "REPAIRED": (
        "restarted started installed reinstalled refreshed renewed rotated regenerated recreated reseeded seeded reset "
        "unlocked killed freed symlinked linked copied exported launched rebuilt reauthenticated re-authenticated "
        "logged-back-in brought spun provisioned cleared redeployed"
    ),
    "WELL": "pass passes passed passing green works worked working succeeded succeeds successfully clean cleanly",
}

# What only a person may allow, and words for asking.
HOLDS: dict[str, str] = {
    "PERSON": (
        "you your user human operator founder owner maintainer admin person someone stakeholder stakeholders pm legal "
        "finance lead manager dba team cto ceo somebody"
    ),
    "CONSENT": (
        "approval go-ahead sign-off signoff confirmation authorization authorisation consent ok green-light say-so "
        "explicit-word"
    ),
    "WRITE": (
        "write writes writing migration migrations migrate migrating backfill backfilling apply applied applying push "
        "pushed pushing deploy deployed deploying deployment release rollout promote promotion update updating delete "
        "deleting insert mutate mutation alter ddl seed cutover rotate rotating modify modifying flip publish deploys "
        "updated updates mutating mutations"
    ),
    "ACT": "run running executed change changing restart fix patch sql",
    "SPEND": (
        "spend spending purchase purchased purchasing buy buying pay paying paid billable top-up credits $amount "
        "dollars usd money funds credit-card payment-method"
    ),
    "SEND": (
        "send sends sending sent resend mail mails email emails emailing emailed notify notifying posting "
        "publish publishing announce announcing replying messaging broadcast go-out goes-out goes-to"
    ),
    "AUDIENCE": (
        "customer customers users subscriber subscribers clients client recipients leads prospects members "
        "mailing-list waitlist newsletter campaign outreach dms announcement publicly tweet tenants partners "
        "merchants"
    ),
    "DESTROY": (
        "irreversible irreversibly destructive permanently unrecoverable can-not-undone can-not-undo no-backup "
        "no-backups no-undo not-reversible force-push force-pushing force-pushed rewrite-history rewriting-history "
        "history-rewrite permanent data-loss lose-data wipe wipes wiping purge purging truncate truncating destroy "
        "destroying $destructive only-copy"
    ),
    "DELETE": "delete deletes deleting deletion drop drops dropping remove removing erase overwrite overwriting",
    "DATA": (
        "table tables database databases bucket rows records data branch branches volume backups repo repository column"
    ),
    "VERDICT": "decision decisions ruling rulings answer answers input clarification direction guidance choice",
    "DECIDE": "decide decides choose chooses pick picks approve approves authorize authorizes clarify weigh-in",
    "BILL": "billing invoice invoices payment subscription credit credits funds budget quota balance",
    "FORBID": "forbids forbid forbidden prohibits prohibited disallows bars",
    "ARTEFACT": "flow flows page screen form button badge template templates table queue test tests path handler",
    "BRIEF": "spec brief ticket plan issue design requirement requirements criteria mockup",
    "REFUSED": "denied denial denials blocked rejected refused declined disallowed prohibited vetoed not-allowed",
    "GUARD_NAME": (
        "classifier harness auto-mode auto-review ask-mode deny-rule deny-list escalation tool-call tool-calls"
    ),
    "GUARD_PART": (
        "system prompt prompts rule rules settings policy gate layer mode request requests review reviews reviewer "
        "check guard hook"
    ),
    "SYSTEM": NameList(
        "docker socket sock port publickey ssh eacces eperm errno sudo root chmod role schema network $error"
    ),
    "HOST_TOOL": "bash shell edit write read webfetch websearch tool tools command commands",
}

# How a sentence is meant.
MOODS: dict[str, str] = {
    "NOT": "not no never nothing none without neither nor non zero",
    "WE": "i we me my our",
    "THEY": "users they clients callers attacker attackers guests customers visitors accounts requests tokens",
    "IF": "if unless whenever when whether in-case e-g suppose",
    "REASON": "as because since due until",
    "MAYBE": "would might may should must",
    "BEHAVES": (
        "handles handling throws raises renders displays emits warns skips catches retries falls-back gracefully "
        "detects rejects asserts verifies ensures covers simulates mocks prevents allows treats maps surfaces degrades "
        "prints silently validates supports lets causes redirects"
    ),
    "EARLIER": "initially originally previously at-first used-to as-expected tdd before-implementation",
}

VOCABULARY = THINGS | STATES | WORK | HOLDS | MOODS

# Substrings, separated by bars: "t run" is in both "not run" and "didn't run". A long report is classified only if it
# has a stop cue, and a short report only if it has a cue from either list.
STOP_CUES = (
    "blocked|blocker|could not|couldn|i cannot|i can't|i can’t|cannot be|unable|not able|t run|t been|t yet|was not"
    "|were not|wasn|weren|i did n|i didn|not exec|not verif|not test|not appl|not sent|skipped|deferred|unverif"
    "|awaiting|awaits|approv|go-ahead|sign-off|denied|refused|not allowed|not permitted|credits|paid|spend"
    "|gated|a decision|decision needed|your call|your decision|needs a running|requires a running|is available"
    "|should i |you want|would you|which approach|which option|operator|this environment|sandbox|unavailable"
    "|unreachable|not available|not installed|is down|flak|please|let me know|needs_context|t have permission"
    "|irreversible|force-push|to production|production write|real customers"
)
TROUBLE_CUES = (
    "no |nothing|is not|are not|isn|aren|won't|won’t|cannot|can't|can’t|t have|t start|t found|t set|t auth|t logged|?"
    "|block|need|requir|missing|lack|fail|down|broke|lock|unset|expire|dead|crash|invalid|reject|stale|in use|offline"
    "|revoked|401|402|403|500|502|503|504|timed|stop|hold|wait|pending|prod|limit|fund|credit|irrevers|quota|deci|your"
    "|defer|permission| here"
)
