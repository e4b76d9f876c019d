"""The ledger's tables, as numbered steps. A released step never changes: add another."""

_RECORD = """
    machine text NOT NULL, number bigint NOT NULL, project text NOT NULL, name text NOT NULL, state text NOT NULL,
    is_over boolean NOT NULL, changed timestamptz NOT NULL, doc jsonb NOT NULL, PRIMARY KEY (machine, number)
"""

_FIRST = f"""
    CREATE TABLE stoprule.machines (
        machine text PRIMARY KEY, role text NOT NULL, release text NOT NULL, seen timestamptz NOT NULL,
        token text NOT NULL
    );
    CREATE TABLE stoprule.runs ({_RECORD});
    CREATE TABLE stoprule.holds ({_RECORD});
    CREATE TABLE stoprule.blockers ({_RECORD}, claimed timestamptz, stopped timestamptz);
    CREATE INDEX ON stoprule.runs (project, is_over, changed);
    CREATE INDEX ON stoprule.holds (project, is_over, changed);
    CREATE INDEX ON stoprule.holds ((doc->>'key'));
    CREATE INDEX ON stoprule.blockers (project, is_over, changed);

    CREATE TABLE stoprule.events (
        machine text NOT NULL, at timestamptz NOT NULL, project text NOT NULL, kind text NOT NULL, rule text NOT NULL,
        session text, run bigint, data jsonb NOT NULL,
        store text NOT NULL, number bigint NOT NULL, machine_time float8 NOT NULL,
        PRIMARY KEY (store, number, machine_time)
    );
    CREATE INDEX ON stoprule.events (at);

    CREATE TABLE stoprule.messages (
        id text PRIMARY KEY, sent timestamptz NOT NULL, author text NOT NULL, project text NOT NULL,
        machine text NOT NULL, target text NOT NULL, verb text NOT NULL, text text NOT NULL,
        applied boolean, outcome text
    );
    CREATE INDEX ON stoprule.messages (machine, target);
    CREATE INDEX ON stoprule.messages (machine) WHERE outcome IS NULL;
    CREATE UNIQUE INDEX ON stoprule.messages (machine, target) WHERE verb = 'answer' AND outcome IS NULL;
    CREATE FUNCTION stoprule.sign() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN NEW.author := session_user; NEW.sent := pg_catalog.clock_timestamp(); RETURN NEW; END
    $$;
    CREATE TRIGGER sign BEFORE INSERT ON stoprule.messages FOR EACH ROW EXECUTE FUNCTION stoprule.sign();
"""

BEGINNING = "CREATE TABLE stoprule.version AS SELECT 0 AS number"
STEPS = [_FIRST]
