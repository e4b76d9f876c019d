"""Reading a host's output, and showing the runner's."""

import io
import sys
import tracemalloc

import pytest
from rich.console import Console
from rich.live import Live

from stoprule import hosts, limits
from stoprule.cli.progress import Footer
from stoprule.core.records import Budget, Plan, Run, UnitWork, Workplace
from stoprule.headless.host import HostProcess, Lines
from stoprule.headless.reaper import Reaper
from stoprule.hosts.launch import Launch
from stoprule.record import replace
from stoprule.store.db import Store


def test_lines_are_joined_across_chunks_and_a_huge_one_is_dropped_whole():
    lines = Lines()
    chunks = [b"a", b"b\nc\n", *[b"x" * (limits.HOST_LINE // 2)] * 5, b"{tail}\nd", b"\n"]
    assert [line for chunk in chunks for line in lines.feed(chunk)] == [b"ab", b"c", b"d"]


@pytest.mark.parametrize("end", ["", "\\n"], ids=["one line", "many lines"])
def test_memory_does_not_grow_with_the_output(tmp_path, end):
    program = f"""if True:
        import sys
        for n in range(2000):
            call = '{{"type":"tool_use","id":"%d","name":"Bash","input":{{"command":"%s"}}}}' % (n, "x" * 20000)
            for stream in sys.stdout, sys.stderr:
                stream.write('{{"type":"assistant","message":{{"content":[%s]}}}}{end}' % call)
        print('\\n{{"type":"result","total_cost_usd":2}}')"""

    class Chatty(type(hosts.launcher("claude"))):
        def command(self, launch):
            return [sys.executable, "-c", program]

    reaper = Reaper(str(tmp_path / "lock"))
    tracemalloc.start()
    host = HostProcess(Chatty(), Launch(prompt="", session="s", folder="."), reaper)
    while host.listen(1):
        pass
    host.end()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    reaper.close()
    assert host.outcome.dollars == 2 and peak < 5 * limits.HOST_LINE


def test_the_footer_shows_where_the_run_stands_and_keeps_text_as_text(bare):
    run = Run(id=1, project="", place=Workplace(checkout=str(bare.project)), name="login", family=1)
    unit = replace(run, id=2, parent=1, runner="s", unit=UnitWork(key="k", number=2, title="[bold]Form[/] :smile:"))
    run = replace(run, plan=Plan(file="PLAN.md", size=3, ticked=1))
    with Store() as store:
        for record in (Budget(id=1, used={"minutes": 62, "dollars": 1.5}), run, unit):
            store.save(record)
    console = Console(file=io.StringIO(), width=80)
    with Live(console=console, auto_refresh=False) as live:
        footer = Footer(console.file, live)
        footer.doing[unit.id] = "make \x1b[2Jtest"
        footer.show(Store(), run, "")
    screen = console.file.getvalue()
    assert "login · 1 of 3 done · phase build · 1h 02m · $1.50" in screen
    assert "unit 2" in screen and "[bold]Form[/] :smile: · make test" in screen and " Work" in screen
