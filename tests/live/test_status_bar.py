import json
import re
from pathlib import Path

from stoprule.testing.script import Asked, Elsewhere, Exists, say

# It notes what the bar was given, since the host draws the screen in pieces.
NOTING = " | grep H1 >~/next && mv ~/next ~/shown; true"


def test_the_documented_status_bar_shows_a_question_that_comes_while_the_session_is_idle(claude_box):
    page = (Path(__file__).parents[2] / "docs/watching.md").read_text("utf-8")
    recipe = json.loads(re.search(r"```json\n(.*?)```", page, re.S)[1])
    recipe["statusLine"]["command"] += NOTING
    claude_box.write(claude_box.home / ".claude/settings.json", json.dumps(recipe))
    keys = ["Go.", Asked("main", 1), Elsewhere("sleep 2; stoprule blocked raise money 'Buy it?'"), Exists("../shown")]
    claude_box.interactive(keys, main=[say("Done.")])
    assert (claude_box.home / "shown").read_text() == "needs you: H1\n"
