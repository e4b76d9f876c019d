import pytest

from tools.night import ScriptedNight

# `value` is what its one test expects, so a unit that changes both has changed a test.
CHECKED = {
    "value.py": "1\n",
    "tests/test_value.sh": 'test "$(cat value.py)" = 1 && echo "1 passed in 0.1s"\n',
    "stoprule.toml": '[checks]\ntests = "cat tests/* | sh"\n',
}
CHANGES_A_TEST = (
    "echo 2 >value.py; sed -i.old 's/= 1/= 2/' tests/test_value.sh; rm tests/*.old; land --changed-tests 'It is 2 now'"
)
ASKS = "echo half >half; stoprule blocked raise money 'Buy the large plan?' --option Yes --option No >&2"


class Morning(ScriptedNight):
    def __init__(self, world):
        super().__init__(world)
        self.world, self.processes = world, []

    def plan(self, *titles, **files):
        self.commit({"PLAN.md": "".join(f"- [ ] {title}\n" for title in titles), **files})

    def begin(self, *flags):
        self.processes.append(runner := self.start("--plan", "PLAN.md", "--keep-going", *flags))
        return runner

    def run(self, *flags):
        self.begin(*flags).wait()
        assert "Traceback" not in (log := (self.world.home / "runner.log").read_text()), log
        return self.world.json("review")

    def review(self, *args, code=0, **env):
        done = self.world.stoprule("review", *args, **env)
        assert done.returncode == code, done.stderr
        return done.stdout + done.stderr


@pytest.fixture
def morning(bare):
    morning = Morning(bare)
    yield morning
    for process in morning.processes:
        with process:
            process.terminate()
