"""Reading a host's output, and showing the runner's."""

import io
import sys
import tracemalloc

import pytest
from rich.console import Console
from rich.live import Live

from stoprule import hosts, limits
from stoprule.cli.progress import Footer
from stoprule.core.records import Budget, Plan, Run, Workplace
from stoprule.headless.host import HostProcess, Lines
from stoprule.headless.reaper import Reaper
from stoprule.hosts.launch import Launch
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

    reaper = Reaper((tmp_path / "lock").open("wb"))
    tracemalloc.start()
    host = HostProcess(Chatty(), Launch(prompt="", session="s"), ".", reaper)
    while host.listen(1):
        pass
    host.end()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    reaper.close()
    assert host.outcome.dollars == 2 and peak < 5 * limits.HOST_LINE


def test_the_footer_shows_where_the_run_stands_and_keeps_text_as_text(bare):
    plan = Plan(file="PLAN.md", size=3, ticked=1, unit="[bold]Form[/] :smile:")
    run = Run(project="", place=Workplace(checkout=str(bare.project)), name="login", plan=plan, family=1)
    with Store() as store:
        store.save(Budget(id=1, used={"minutes": 62, "dollars": 1.5}))
    console = Console(file=io.StringIO(), width=80)
    with Live(console=console, auto_refresh=False) as live:
        Footer(live).show(Store(), run, "make \x1b[2Jtest")
    screen = console.file.getvalue()
    assert "login · unit 2 of 3 · phase build · 1h 02m · $1.50" in screen
    assert "[bold]Form[/] :smile:" in screen and "make test" in screen and " Work" in screen
